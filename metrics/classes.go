package metrics

import (
	"maps"
	"slices"

	"github.com/resct/resct-gpu/internal/spelling"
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
		if key := spelling.Loose(label); spelled[key] == "" || i < len(system.columns) {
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
