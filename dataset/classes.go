package dataset

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/resct/resct-gpu/internal/spelling"
)

// labels yields those that name a class.
func (s *survey) labels() iter.Seq2[kind, *label] {
	return func(yield func(kind, *label) bool) {
		for _, f := range s.files() {
			for i := range f.labels {
				if f.labels[i].Label != "" && !yield(f.kind, &f.labels[i]) {
					return
				}
			}
		}
	}
}

// unifyLabels gives every label its class's name. Labels that are spelled alike are one class, named by its commonest
// spelling in training.
func (s *survey) unifyLabels() {
	uses, first := map[string]int{}, map[string]*label{}
	for k, l := range s.labels() {
		if first[l.Label] == nil {
			first[l.Label], uses[l.Label] = l, 0
			s.checkLabel(l, k)
		}
		if k != validation {
			uses[l.Label]++
		}
	}
	names, byLoose, classOf := rarestFirst(uses), map[string]string{}, map[string]string{}
	for _, name := range names {
		byLoose[spelling.Loose(name)] = name
	}
	var classes []string
	for _, name := range names {
		if classOf[name] = byLoose[spelling.Loose(name)]; classOf[name] == name {
			classes = append(classes, name)
		} else {
			s.add(respelled, first[name].place, "%q is read as %q", name, classOf[name])
		}
	}
	for rarer, commoner := range spelling.NearPairs(classes) {
		s.add(similar, first[rarer].place, "%q and %q differ little, and are two classes", rarer, commoner)
	}
	for _, l := range s.labels() {
		l.Label = classOf[l.Label]
		if l.isUnnamed && len(classes) > 1 {
			s.add(invalid, l.place, "the event from %g to %g s has no label, though others have: name it or remove it", l.Onset, l.Offset)
		}
	}
	for _, f := range s.files() {
		f.sortLabels()
	}
}

func rarestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[a]-counts[b], strings.Compare(a, b)) })
}

func (s *survey) checkLabel(l *label, k kind) {
	switch name := l.Label; {
	case strings.ContainsFunc(name, unicode.IsControl):
		s.add(invalid, l.place, "the label %.80q has a line break, tab or other control character in it", name)
	case k == weak && (strings.ContainsAny(name, ";|") || strings.HasPrefix(name, "['") || strings.HasPrefix(name, `["`)):
		s.add(invalid, l.place, "the label %.80q looks like a list: join a recording's labels by commas alone, as in dog,cat", name)
	}
}

// sortLabels makes the result independent of the order of the rows.
func (f *file) sortLabels() {
	slices.SortStableFunc(f.labels, func(a, b label) int {
		return cmp.Or(cmp.Compare(a.Onset, b.Onset), cmp.Compare(a.Offset, b.Offset), strings.Compare(a.Label, b.Label))
	})
}

// checkClasses returns the sorted classes of the training recordings, and reports validation labels that cannot be scored.
func (s *survey) checkClasses() []string {
	isTrained := map[string]bool{}
	for k, l := range s.labels() {
		if k != validation {
			isTrained[l.Label] = true
		}
	}
	for _, l := range s.labels() {
		if !isTrained[l.Label] && len(isTrained) > 0 {
			s.add(unknownLabel, l.place, "the label %.80q is on no training recording, so it cannot be learnt", l.Label)
		}
	}
	if scored := s.filesOf(validation); len(scored) > 0 && !slices.ContainsFunc(scored, hasLabels) {
		s.add(invalid, place{path: scored[0].listed.path}, "there are no events on the validation recordings present, so there is nothing to score")
	}
	return slices.Sorted(maps.Keys(isTrained))
}
