package dataset

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// overhangSeconds is how far an event may outlast its recording. In DESED some do by 0.115 s.
const overhangSeconds = 0.5

func (p *part) labels() iter.Seq[label] {
	return func(yield func(label) bool) {
		for _, f := range p.files {
			for _, l := range f.labels {
				if !yield(l) {
					return
				}
			}
		}
	}
}

// findClasses returns the sorted labels of the training parts. It refuses two spellings of
// a label rather than merging them, since in some fields "a" and "A" are different sounds.
func findClasses(parts [kinds]*part) ([]string, error) {
	type spelling struct{ label, at string }
	seen := map[string]spelling{}
	var classes []string
	for _, p := range parts { // validation comes last
		if p.kind == validation && len(classes) == 0 {
			return nil, errors.New("there are no labels to train on: the synthetic, strong or weak part must have some")
		}
		labelled := false
		for l := range p.labels() {
			labelled = true
			key := plainSpelling(l.Label)
			switch first, ok := seen[key]; {
			case ok && first.label != l.Label:
				return nil, fmt.Errorf("%s: the label %q differs from %q (%s) only in letter case, spacing or punctuation: spell them alike, or further apart",
					p.at(l.line), l.Label, first.label, first.at)
			case !ok && p.kind == validation:
				return nil, fmt.Errorf("%s: the label %q is on no training recording, so it cannot be learnt", p.at(l.line), l.Label)
			case !ok:
				seen[key] = spelling{l.Label, p.at(l.line)}
				classes = append(classes, l.Label)
			}
		}
		if p.kind == validation && len(p.files) > 0 && !labelled {
			return nil, fmt.Errorf("%s has no events on the recordings present, so there is nothing to score", p.Table)
		}
	}
	slices.Sort(classes)
	return classes, nil
}

// plainSpelling is the same for labels that a slip of the hand could turn into each other.
func plainSpelling(label string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(label)), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("_.,;", r)
	}), " ")
}

// checkTimes refuses events that lie outside their recordings.
func (p *part) checkTimes(recordings []Recording) error {
	var problems []error
	for i, f := range p.files {
		for _, l := range f.labels {
			if end := recordings[i].Duration; l.Onset >= end || l.Offset > end+overhangSeconds {
				problems = append(problems, fmt.Errorf("%s: %s from %g to %g s does not fit in %s, which lasts %.3f s",
					p.at(l.line), l.Label, l.Onset, l.Offset, f.name, end))
			}
		}
	}
	return firstFew(problems)
}

// firstFew joins problems into a message that fits on a screen.
func firstFew(problems []error) error {
	const shown = 5
	if len(problems) > shown {
		problems = append(problems[:shown], fmt.Errorf("and %d more", len(problems)-shown))
	}
	return errors.Join(problems...)
}

// omissions gives one warning for all rows without audio, and one for all audio without rows.
func omissions(parts [kinds]*part) (warnings []string) {
	var missing, unlisted []string
	for _, p := range parts {
		if n := len(p.missing); n > 0 {
			missing = append(missing, fmt.Sprintf("%d of %d in %s (first %q, line %d)",
				n, n+len(p.files), p.Table, p.missing[0].name, p.missing[0].line))
		}
		if n := len(p.unlisted); n > 0 {
			unlisted = append(unlisted, fmt.Sprintf("%d not in %s (first %s)", n, p.Table, p.unlisted[0]))
		}
	}
	if missing != nil {
		warnings = append(warnings, "labelled recordings are missing and left out: "+strings.Join(missing, "; "))
	}
	if unlisted != nil {
		warnings = append(warnings, "recordings without a row are left out (a row with the name alone says that nothing is heard): "+
			strings.Join(unlisted, "; "))
	}
	return warnings
}
