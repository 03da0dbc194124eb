package dataset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/labels"
)

// A Finding is something wrong or doubtful at one place in a data set.
type Finding struct {
	*Category
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`

	cause string // the message without its particulars
}

func (f Finding) String() string { return labels.Place(f.Path, f.Line) + ": " + f.Message }

// A Category is a kind of finding.
type Category struct {
	Kind    string `json:"kind"`
	IsFault bool   `json:"fault"` // otherwise it is a warning
	// heading introduces the warning that training prints about such findings. If it is empty, they stop training.
	heading string
}

var (
	invalid        = &Category{"invalid", true, ""}
	impossibleTime = &Category{"impossible_time", true, ""}
	unknownLabel   = &Category{"unknown_label", true, ""}
	missing        = &Category{"missing", true, "recordings that are missing, and left out"}
	unreadable     = &Category{"unreadable", true, "recordings that cannot be read, and are skipped"}
	leaked         = &Category{"same_audio", true, "validation recordings that are also in the training data"}
	unusualAudio   = &Category{"unusual_audio", false, "recordings that are used, but are not as usual"}
	unused         = &Category{"unused", false, "files and folders that are not used"}
	detected       = &Category{"detected", false, "files that hold a detector's output, and are not taken for labels"}
	respelled      = &Category{"respelled", false, "labels that are read as a class spelled alike"}
	similar        = &Category{"similar_labels", false, "classes that may be one, mistyped"}
	doubtful       = &Category{"doubtful_labels", false, "labels that may teach something else than was meant"}
	partial        = &Category{"partly_labelled", false, "places where the labels leave unknown what is heard"}
	idleRule       = &Category{"unused_setting", false, "items of the settings that fit no label or column"}
)

// A place is a line of a file, or the whole file at line 0.
type place struct {
	path string
	line int
}

// findings are kept in the order of their discovery.
type findings []Finding

func (all *findings) add(c *Category, at place, format string, args ...any) {
	*all = append(*all, Finding{c, at.path, at.line, fmt.Sprintf(format, args...), format})
}

// merged says once what many rows of one file share. Faults of reading come merged, and each missing recording counts.
func (all findings) merged() (merged findings) {
	first, others := map[Finding]int{}, map[int]int{}
	for _, f := range all {
		key := Finding{Category: f.Category, Path: f.Path, cause: f.cause}
		if f.Category == unknownLabel {
			key.Message = f.Message
		}
		if at, ok := first[key]; ok && f.Line > 0 && f.cause != "%v" && (f.heading == "" || f.Category == doubtful || f.cause == unnamedEvent) {
			others[at]++
		} else {
			first[key], merged = len(merged), append(merged, f)
		}
	}
	for at, n := range others {
		merged[at].Message += fmt.Sprintf(" (and %s like it)", wording.Count(n, "more row"))
	}
	return merged
}

func (all *findings) addTableFaults(err error) {
	faults, _ := errors.AsType[labels.Faults](err)
	for _, f := range faults {
		all.add(invalid, place{f.Path, f.Line}, "%v", f.Cause)
	}
}

func (all *findings) addFailure(c *Category, path string, err error) {
	all.add(c, place{path: path}, "%s", causeOf(err, path))
}

// causeOf drops the path that errors from reading audio start with.
func causeOf(err error, path string) string { return strings.TrimPrefix(err.Error(), path+": ") }

// fatalError lists the findings that stop training. It is nil if there are none.
func (all findings) fatalError() error {
	var faults labels.Faults
	for _, f := range all.merged() {
		if f.heading == "" {
			faults = append(faults, labels.Fault{Path: f.Path, Line: f.Line, Cause: errors.New(f.Message)})
		}
	}
	if faults == nil {
		return nil
	}
	return all.errorWithWarnings(faults.Error())
}

// errorWithWarnings appends the warnings to a message, since they may show its cause.
func (all findings) errorWithWarnings(message string) error {
	return errors.New(strings.Join(append([]string{message}, all.warnings()...), "\nAlso, "))
}

// warnings gives one for each category: the count, and the first finding in each of the first few files.
func (all findings) warnings() (warnings []string) {
	const filesShown = 10
	seen := map[*Category]bool{}
	for _, first := range all {
		c := first.Category
		if c.heading == "" || seen[c] {
			continue
		}
		seen[c] = true
		var firsts []Finding
		total, inFile := 0, map[string]int{}
		for _, f := range all {
			if f.Category != c {
				continue
			}
			if inFile[f.Path] == 0 && len(firsts) < filesShown {
				firsts = append(firsts, f)
			}
			inFile[f.Path]++
			total++
		}
		lines := []string{fmt.Sprintf("%s: %d", c.heading, total)}
		if total > len(firsts) {
			lines[0] += " (the check command lists them all)"
		}
		for _, f := range firsts {
			line := f.String()
			if inFile[f.Path] > 1 {
				line += fmt.Sprintf(" (and %d more there)", inFile[f.Path]-1)
			}
			lines = append(lines, line)
		}
		warnings = append(warnings, strings.Join(lines, "\n  "))
	}
	return warnings
}
