package metrics

import (
	"math"
	"slices"
)

// source gives a system's detections at all thresholds.
type source interface {
	// each visits one class's clips in order. trees is scratch memory.
	each(class int, trees *treeBuilder, visit func(clip int, found detections))
}

// trackSource holds frame scores by class and clip.
type trackSource [][]track

func (s trackSource) each(class int, trees *treeBuilder, visit func(int, detections)) {
	for clip, t := range s[class] {
		visit(clip, trees.build(t))
	}
}

// pointSource holds operating points by class. Their events appear at the score -rank and vanish at the next, as if a
// threshold fell.
type pointSource [][]clipSpans

type clipSpans struct {
	clip  int
	spans []span
}

func newPointSource(set *testSet, tables []Events) pointSource {
	s := make(pointSource, len(set.classes))
	for i := range set.clips {
		for rank, table := range tables {
			for class, spans := range set.byClass(table[set.clips[i].name], -float64(rank)) {
				s[class] = append(s[class], clipSpans{i, spans})
			}
		}
	}
	return s
}

func (s pointSource) each(class int, _ *treeBuilder, visit func(int, detections)) {
	for _, point := range s[class] {
		visit(point.clip, detectionsOf(point.spans))
	}
}

// sweep counts one class at a time at all thresholds, and passes on a tally for each family and then each scenario.
// The tallies of all classes would take several times the memory of the scores, so the next class overwrites them.
func (e *evaluation) sweep(use func(class int, tallies []classTally)) {
	counters := e.options.counters(e.options.SegmentMean && e.thresholds == nil)
	for _, s := range e.options.Scenarios {
		counters = append(counters, &intersectionCounter{Intersection: s.Intersection})
	}
	var measures []*measure
	for _, n := range counters {
		measures = append(measures, newMeasure(e.testSet, n))
	}
	var trees treeBuilder
	var sorter radixSorter
	tallies := make([]classTally, len(measures))
	for class := range e.classes {
		for i, m := range measures {
			tallies[i] = classTally{tallies[i].changes[:0], m.classes[class].references}
		}
		e.source.each(class, &trees, func(clip int, found detections) {
			for i, m := range measures {
				from := len(tallies[i].changes)
				if m.count(&tallies[i], &e.clips[clip], int32(class), found); e.thresholds != nil {
					tallies[i].expire(from, found.all[0].score-1)
				}
			}
		})
		for i := range tallies {
			tallies[i].finish(&sorter)
		}
		use(class, tallies)
	}
}

// keptSweep returns the tallies of all classes.
func (e *evaluation) keptSweep() (kept [][]classTally) {
	if e.source == nil {
		return nil
	}
	e.sweep(func(_ int, tallies []classTally) {
		tallies = slices.Clone(tallies)
		for i := range tallies {
			tallies[i].changes = slices.Clone(tallies[i].changes)
		}
		kept = append(kept, tallies)
	})
	return kept
}

// threshold returns the one that gives a point.
func (e *evaluation) threshold(p point) float64 {
	if e.thresholds == nil || math.IsInf(p.score, 1) {
		return p.midway()
	}
	return e.thresholds[int(-p.score)]
}
