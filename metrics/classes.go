package metrics

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// systemClasses are the columns of frame scores, which are classes by definition, or the labels in tables of events.
type systemClasses struct{ columns, labels []string }

// joinClasses numbers the classes of the truth and of the system. Labels that are spelled alike are one class, named
// as the frame scores name it, or else as the truth does.
func (set *testSet) joinClasses(annotated []string, system systemClasses) {
	c := &set.coverage
	nameOf, spelled := map[string]string{}, map[string]string{}
	for i, label := range slices.Concat(system.columns, annotated, system.labels) {
		if nameOf[label] != "" {
			continue
		}
		if key := looseLabel(label); spelled[key] == "" || i < len(system.columns) {
			nameOf[label], spelled[key] = label, label
		} else {
			nameOf[label], c.Respelled = spelled[key], append(c.Respelled, label)
		}
	}
	set.classes, set.classOf = slices.Compact(slices.Sorted(maps.Values(nameOf))), map[string]int32{}
	for label, name := range nameOf {
		class, _ := slices.BinarySearch(set.classes, name)
		set.classOf[label] = int32(class)
	}
	c.Unannotated, c.Undetected = set.classesWithout(annotated), set.classesWithout(slices.Concat(system.columns, system.labels))
}

func (set *testSet) classesWithout(labels []string) (classes []string) {
	named := make([]bool, len(set.classes))
	for _, label := range labels {
		named[set.classOf[label]] = true
	}
	for class, name := range set.classes {
		if !named[class] {
			classes = append(classes, name)
		}
	}
	return classes
}

// looseLabel drops what people vary when they type a word. Short labels and those with digits are codes, in which
// every sign may count: a and A are different syllables of birdsong, 1-12 and 11-2 different calls.
func looseLabel(label string) string {
	const longestCode = 2
	if len(label) <= longestCode || strings.ContainsAny(label, "0123456789") {
		return label
	}
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimSuffix(strings.ToLower(norm.NFKC.String(label)), "."))
}
