package detect

import (
	"fmt"
	"io"
)

// A WarningLog prints the warnings of recordings. A whole deployment often shares one, so it names only the first few for each.
type WarningLog struct {
	Out    io.Writer
	counts map[string]int
}

// Add prints the warnings of the recording at path.
func (l *WarningLog) Add(path string, warnings []string) {
	const named = 5
	if l.counts == nil {
		l.counts = map[string]int{}
	}
	for _, warning := range warnings {
		if l.counts[warning]++; l.counts[warning] <= named {
			fmt.Fprintf(l.Out, "Warning: %s: %s\n", path, warning)
		} else if l.counts[warning] == named+1 {
			fmt.Fprintf(l.Out, "Warning: %s, and any later recording like it: %s\n", path, warning)
		}
	}
}
