package labels

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/resct/resct-gpu/internal/wording"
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

// particulars are the parts of a message that differ among rows with one cause: cells in quotes, and numbers.
var particulars = regexp.MustCompile(`"(?:[^"\\]|\\.)*"| [-+]?\d[\d.e+-]*`)

// Merged says each cause once for each file, at its first line, with the count of the other rows that share it.
func (faults Faults) Merged() (merged Faults) {
	first, others := map[[2]string]int{}, map[int]int{}
	for _, f := range faults {
		cause := [2]string{f.Path, particulars.ReplaceAllString(f.Cause.Error(), "")}
		if at, ok := first[cause]; ok {
			others[at]++
		} else {
			first[cause], merged = len(merged), append(merged, f)
		}
	}
	for at, n := range others {
		merged[at].Cause = fmt.Errorf("%w (and %s like it)", merged[at].Cause, wording.Count(n, "more row"))
	}
	return merged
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
