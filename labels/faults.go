package labels

import (
	"fmt"
	"strings"
)

// A Fault is what is wrong at one place in a table.
type Fault struct {
	Path  string
	Line  int // 0 for the file as a whole
	Cause error
}

// Faults is the error that reading a table gives.
type Faults []Fault

func faultf(path string, line int, format string, args ...any) Faults {
	return Faults{{path, line, fmt.Errorf(format, args...)}}
}

// Place names a line of a file as editors and compilers do, or the file alone for line 0.
func Place(path string, line int) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}

// Error lists the first ten faults, one on each line.
func (faults Faults) Error() string {
	const shown = 10
	var lines []string
	for _, f := range faults[:min(shown, len(faults))] {
		lines = append(lines, fmt.Sprintf("%s: %v", Place(f.Path, f.Line), f.Cause))
	}
	if len(faults) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(faults)-shown))
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the causes.
func (faults Faults) Unwrap() (causes []error) {
	for _, f := range faults {
		causes = append(causes, f.Cause)
	}
	return causes
}
