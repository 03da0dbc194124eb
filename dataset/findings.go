package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/labels"
)

// A Finding is something wrong or doubtful at one place in a data set.
type Finding struct {
	*Concern
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f Finding) String() string { return labels.Place(f.Path, f.Line) + ": " + f.Message }

// A Concern is a kind of finding.
type Concern struct {
	Kind    string `json:"kind"`
	IsFault bool   `json:"fault"`
	// heading says what training does about such findings. Without one, it refuses to start.
	heading string
}

var (
	invalid        = &Concern{"invalid", true, ""}
	impossibleTime = &Concern{"impossible_time", true, ""}
	unknownLabel   = &Concern{"unknown_label", true, ""}
	missing        = &Concern{"missing", true, "recordings that are missing, and left out"}
	unreadable     = &Concern{"unreadable", true, "recordings that cannot be read, and are skipped"}
	leaked         = &Concern{"same_audio", true, "validation recordings that are also trained on, which makes the scores optimistic"}
	unused         = &Concern{"unused", false, "files and folders that are not used"}
	guessed        = &Concern{"detected", false, "files that are as detect wrote them, and are not taken for labels"}
	respelled      = &Concern{"respelled", false, "labels that are read as a class spelled alike"}
	similar        = &Concern{"similar_labels", false, "classes that may be one, mistyped"}
	doubtful       = &Concern{"doubtful_labels", false, "labels that may teach something else than was meant"}
)

// A place is a line of a file, or the whole file at line 0.
type place struct {
	path string
	line int
}

// findings are kept in the order of their discovery.
type findings []Finding

func (all *findings) add(c *Concern, at place, format string, args ...any) {
	*all = append(*all, Finding{c, at.path, at.line, fmt.Sprintf(format, args...)})
}

func (all *findings) addTableFaults(err error) {
	faults, _ := errors.AsType[labels.Faults](err)
	for _, f := range faults {
		all.add(invalid, place{f.Path, f.Line}, "%v", f.Cause)
	}
}

// addFailure takes an error that starts with the path, as those of reading audio do.
func (all *findings) addFailure(c *Concern, path string, err error) {
	all.add(c, place{path: path}, "%s", strings.TrimPrefix(err.Error(), path+": "))
}

// refusal is the error that keeps training from starting, if there is one.
func (all findings) refusal() error {
	var faults labels.Faults
	for _, f := range all {
		if f.heading == "" {
			faults = append(faults, labels.Fault{Path: f.Path, Line: f.Line, Cause: errors.New(f.Message)})
		}
	}
	if faults == nil {
		return nil
	}
	return all.explain(faults.Error())
}

// explain adds the warnings to a refusal, since its cause may be among them.
func (all findings) explain(refusal string) error {
	return errors.New(strings.Join(append([]string{refusal}, all.warnings()...), "\nAlso, "))
}

// warnings gives one for each concern: the count, and the first finding in each of the first few files.
func (all findings) warnings() (warnings []string) {
	const filesShown = 10
	var concerns []*Concern
	for _, f := range all {
		if f.heading != "" && !slices.Contains(concerns, f.Concern) {
			concerns = append(concerns, f.Concern)
		}
	}
	for _, c := range concerns {
		var firsts []Finding
		total, inFile := 0, map[string]int{}
		for _, f := range all {
			if f.Concern != c {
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

// Clock gives a duration in the unit that suits it.
func Clock(seconds float64) string {
	switch {
	case seconds >= 2*3600:
		return fmt.Sprintf("%.1f h", seconds/3600)
	case seconds >= 2*60:
		return fmt.Sprintf("%.1f min", seconds/60)
	}
	return fmt.Sprintf("%.1f s", seconds)
}
