package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/resct/resct-gpu/internal/spelling"
)

func (p *part) labels() iter.Seq[*label] {
	return func(yield func(*label) bool) {
		for _, f := range p.files {
			for i := range f.labels {
				if !yield(&f.labels[i]) {
					return
				}
			}
		}
	}
}

func (p *part) hasLabels() bool {
	return slices.ContainsFunc(p.files, func(f *file) bool { return len(f.labels) > 0 })
}

// settleClasses returns the sorted classes of the training parts, and gives every label its class's name. Labels that
// are spelled alike are one class, named by its commonest spelling.
func settleClasses(parts [kinds]*part) (classes, warnings []string, err error) {
	uses := map[string]int{}
	for _, p := range parts[:validation] {
		for l := range p.labels() {
			uses[l.Label]++
		}
	}
	if len(uses) == 0 {
		return nil, nil, errors.New("there are no labels to train on: the synthetic, strong or weak part must have some")
	}
	if v := parts[validation]; len(v.files) > 0 && !v.hasLabels() {
		return nil, nil, fmt.Errorf("%s has no events on the recordings present, so there is nothing to score", v.Table)
	}
	classOf := map[string]string{} // by loose spelling
	rarestFirst := func(a, b string) int { return cmp.Or(uses[a]-uses[b], strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(uses), rarestFirst) {
		classOf[spelling.Loose(name)] = name
	}

	settled := map[string]string{} // by spelling
	var respelled []string
	for _, p := range parts {
		for l := range p.labels() {
			if settled[l.Label] == "" {
				class := classOf[spelling.Loose(l.Label)]
				if err := checkLabel(l.Label, class, p.kind); err != nil {
					return nil, nil, fmt.Errorf("%s: the label %.80q %w", p.at(l.line), l.Label, err)
				}
				if settled[l.Label] = class; class != l.Label {
					respelled = append(respelled, fmt.Sprintf("%q as %q (%s)", l.Label, class, p.at(l.line)))
				}
			}
			l.Label = settled[l.Label]
		}
		p.sortLabels()
	}
	if respelled != nil {
		warnings = []string{"labels that are spelled alike are read as one class: " + Abridge(respelled)}
	}
	return slices.Sorted(maps.Values(classOf)), warnings, nil
}

// checkLabel's error continues a sentence that starts with the label.
func checkLabel(name, class string, k kind) error {
	switch {
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("has a line break, tab or other control character in it")
	case k == weak && (strings.ContainsAny(name, ";|") || strings.HasPrefix(name, "['") || strings.HasPrefix(name, `["`)):
		return errors.New("looks like a list: join a recording's labels by commas alone, as in dog,cat")
	case class == "":
		return errors.New("is on no training recording, so it cannot be learnt")
	}
	return nil
}

// sortLabels sees to it that the order of the rows changes nothing.
func (p *part) sortLabels() {
	for _, f := range p.files {
		slices.SortStableFunc(f.labels, func(a, b label) int {
			return cmp.Or(cmp.Compare(a.Onset, b.Onset), cmp.Compare(a.Offset, b.Offset), strings.Compare(a.Label, b.Label))
		})
	}
}

// Abridge lists as many items as a message has room for.
func Abridge(items []string) string {
	const shown = 12
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
