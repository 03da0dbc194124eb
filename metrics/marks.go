package metrics

import (
	"fmt"
	"slices"
	"sort"

	"github.com/resct/resct-gpu/internal/spelling"
)

// A Mark says how far a class is present in a stretch of time.
type Mark struct {
	Event
	// Value runs from 0, for absent, to 1, for present, or is Unknown. An unknown mark without a label stands for every class.
	Value float64
}

// Unknown is the value of a mark that says neither that its class is present nor that it is absent.
const Unknown = -1.0

// PresentAbove is the value above which a fraction is scored as present, as in DCASE's tasks on MAESTRO.
const PresentAbove = 0.5

func (m Mark) isFraction() bool { return m.Value > 0 && m.Value < 1 }

func (m Mark) validate() error {
	if m.Value == Unknown {
		m.Label += "?" // it needs no label
	} else if !(m.Value >= 0 && m.Value <= 1) {
		return fmt.Errorf("the value %g is not between 0 and 1", m.Value)
	}
	return m.Validate()
}

// Add lists a clip, and gives it labels. Those with the value 1 go to Events, and the others to Marks.
func (t *Truth) Add(clip string, labels ...Mark) {
	if t.Events == nil {
		t.Events = Events{}
	}
	if t.Marks == nil {
		t.Marks = map[string][]Mark{}
	}
	events := t.Events[clip]
	for _, m := range labels {
		if m.Value == 1 {
			events = append(events, m.Event)
		} else {
			t.Marks[clip] = append(t.Marks[clip], m)
		}
	}
	t.Events[clip] = events
}

// Labels returns a clip's events and marks together.
func (t Truth) Labels(clip string) (labels []Mark) {
	for _, e := range t.Events[clip] {
		labels = append(labels, Mark{e, 1})
	}
	return append(labels, t.Marks[clip]...)
}

// References returns what a system should find in a clip: its events, and the fractions above a half.
func (t Truth) References(clip string) []Event {
	events := slices.Clip(t.Events[clip])
	for _, m := range t.Marks[clip] {
		if m.Value > PresentAbove {
			events = append(events, m.Event)
		}
	}
	return events
}

// Resolve settles the labels of one recording where they overlap. It keeps events and fractions, and gives each class its
// own unknown stretches, which overlap neither. Everywhere else the class is absent. A stated absence overrules only a mark
// for every class.
func Resolve(labels []Mark, classes []string) []Mark {
	resolved := slices.DeleteFunc(slices.Clone(labels), func(m Mark) bool { return m.Value <= 0 })
	for class, stretches := range unknownStretches(labels, classes) {
		for _, s := range stretches {
			resolved = append(resolved, Mark{Event{s.onset.seconds(), s.offset.seconds(), classes[class]}, Unknown})
		}
	}
	return resolved
}

func isUnknown(m Mark) bool { return m.Value == Unknown }

// unknownStretches returns them by class and in order, or nil if nothing is unknown.
func unknownStretches(labels []Mark, classes []string) [][]span {
	if !slices.ContainsFunc(labels, isUnknown) {
		return nil
	}
	var ofEveryClass []span
	stated, classOf := make([]struct{ heard, absent, unknown []span }, len(classes)), map[string]int{}
	for _, m := range labels {
		s := widened(span{onset: toMicros(m.Onset), offset: toMicros(m.Offset)})
		if _, seen := classOf[m.Label]; !seen {
			classOf[m.Label] = findClass(classes, m.Label)
		}
		switch class := classOf[m.Label]; {
		case m.Label == "":
			ofEveryClass = append(ofEveryClass, s)
		case class < 0:
		case m.Value == Unknown:
			stated[class].unknown = append(stated[class].unknown, s)
		case m.Value == 0:
			stated[class].absent = append(stated[class].absent, s)
		default:
			stated[class].heard = append(stated[class].heard, s)
		}
	}
	ofEveryClass = mergeTouching(ofEveryClass)
	stretches := make([][]span, len(classes))
	for class, c := range stated {
		unknown := append(without(ofEveryClass, mergeTouching(c.absent)), c.unknown...)
		stretches[class] = without(mergeTouching(unknown), mergeTouching(c.heard))
	}
	return stretches
}

// findClass returns the index of the class with that name, or of one that is spelled alike, or −1.
func findClass(classes []string, label string) int {
	if i := slices.Index(classes, label); i >= 0 || label == "" {
		return i
	}
	loose := spelling.Loose(label)
	return slices.IndexFunc(classes, func(class string) bool { return spelling.Loose(class) == loose })
}

// widened gives a point the shortest length, so that it can be cut out or kept like any stretch.
func widened(s span) span {
	s.offset = max(s.offset, s.onset+1)
	return s
}

// without returns the parts of the spans that the holes leave. Both are in order and without overlaps.
func without(spans, holes []span) (left []span) {
	for _, s := range spans {
		for len(holes) > 0 && holes[0].offset <= s.onset {
			holes = holes[1:]
		}
		for i := 0; i < len(holes) && holes[i].onset < s.offset; i++ {
			if holes[i].onset > s.onset {
				left = append(left, span{onset: s.onset, offset: holes[i].onset})
			}
			s.onset = holes[i].offset
		}
		if s.length() > 0 {
			left = append(left, s)
		}
	}
	return left
}

// Targets gives each frame the value that training would: the highest of the labels that touch it. That is [Unknown]
// if one of them is, unless another is 1. The result is laid out as s.Values.
func (s *Scores) Targets(labels []Mark) [][]float64 {
	targets, frames := make([][]float64, len(s.Classes)), len(s.Edges)-1
	for class := range targets {
		targets[class] = make([]float64, frames)
	}
	for _, m := range Resolve(labels, s.Classes) {
		class := findClass(s.Classes, m.Label)
		frame := sort.Search(frames, func(i int) bool { return s.Edges[i+1] > m.Onset })
		for ; class >= 0 && frame < frames && s.Edges[frame] < m.Offset; frame++ {
			if y := &targets[class][frame]; *y != 1 && m.Value == Unknown {
				*y = Unknown // these come last
			} else {
				*y = max(*y, m.Value)
			}
		}
	}
	return targets
}
