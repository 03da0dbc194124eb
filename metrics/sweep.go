package metrics

import (
	"math"
	"slices"
)

// A source gives a system's detections at all thresholds. It visits one class's clips in order. trees is scratch memory.
type source func(class int, trees *treeBuilder, visit func(clip int, found detections))

// trackSource takes frame scores by class and clip.
func trackSource(tracks [][]track) source {
	return func(class int, trees *treeBuilder, visit func(int, detections)) {
		for clip, t := range tracks[class] {
			visit(clip, trees.build(t))
		}
	}
}

// pointSource takes operating points by falling threshold. The events of table i get the score -i and are taken back at
// the next, so that the same code counts them as counts frame scores.
func pointSource(set *testSet, tables []Events) source {
	type clipSpans struct {
		clip  int
		spans []span
	}
	byClass := make([][]clipSpans, len(set.classes))
	for i := range set.clips {
		for rank, table := range tables {
			for class, spans := range set.detected(&set.clips[i], table[set.clips[i].name], -float64(rank)) {
				byClass[class] = append(byClass[class], clipSpans{i, spans})
			}
		}
	}
	return func(class int, _ *treeBuilder, visit func(int, detections)) {
		for _, point := range byClass[class] {
			visit(point.clip, detectionsOf(point.spans))
		}
	}
}

// sweep counts one class at a time at all thresholds, and passes on a tally for each family and then each scenario.
// The tallies of all classes would take several times the memory of the scores, so the next class overwrites them.
func (e *evaluation) sweep(use func(class int, tallies []classTally)) {
	counters := e.options.counters(e.options.SegmentMean && e.thresholds == nil)
	for _, s := range e.options.Scenarios {
		counters = append(counters, &intersectionCounter{Intersection: s.Intersection})
	}
	s := sweeper{tallies: make([]classTally, len(counters))}
	for _, n := range counters {
		s.measures = append(s.measures, newMeasure(e.testSet, n))
	}
	var trees treeBuilder
	for class := range int32(len(e.classes)) {
		s.start(class)
		e.source(int(class), &trees, func(i int, found detections) {
			switch clip := &e.clips[i]; {
			case e.thresholds != nil:
				s.countPoint(clip, class, found)
			case len(clip.references[class]) == 0:
				s.countAbsent(clip, class, found)
			default:
				s.count(clip, class, found)
			}
		})
		use(int(class), s.finish())
	}
}

// sweeper holds one class's tally for each measure.
type sweeper struct {
	measures []*measure
	tallies  []classTally
	// In a clip without the class, every detection is a false positive by any collar or intersection criterion. Most
	// changes are of that kind, so they are counted and sorted once for all those measures.
	absent classTally
	sorter radixSorter
}

func countsSegments(measure int) bool { return measure == bySegment || measure == byClip }

func (s *sweeper) start(class int32) {
	s.absent.changes = s.absent.changes[:0]
	for i, m := range s.measures {
		s.tallies[i] = classTally{changes: s.tallies[i].changes[:0], references: m.classes[class].references}
	}
}

func (s *sweeper) count(clip *clipTruth, class int32, found detections) {
	for i, m := range s.measures {
		m.count(&s.tallies[i], clip, class, found)
	}
}

func (s *sweeper) countPoint(clip *clipTruth, class int32, found detections) {
	for i, m := range s.measures {
		from := len(s.tallies[i].changes)
		m.count(&s.tallies[i], clip, class, found)
		s.tallies[i].expire(from, found.all[0].score-1)
	}
}

func (s *sweeper) countAbsent(clip *clipTruth, class int32, found detections) {
	s.measures[byEvent].count(&s.absent, clip, class, found)
	for i, m := range s.measures {
		if countsSegments(i) {
			m.count(&s.tallies[i], clip, class, found)
		} else if n, ok := m.counter.(*intersectionCounter); ok {
			n.countCrossTriggers(&s.tallies[i], clip, class, found.separate, nil)
		}
	}
}

func (s *sweeper) finish() []classTally {
	s.absent.finish(&s.sorter)
	for i := range s.tallies {
		s.tallies[i].finish(&s.sorter)
		if !countsSegments(i) {
			s.tallies[i].merge(s.absent.changes)
		}
	}
	return s.tallies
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
		for i, s := range e.options.Scenarios {
			tallies[families+i].findTail(len(e.clips), s.MaxEFPR*e.coverage.Seconds/3600)
		}
		kept = append(kept, tallies)
	})
	return kept
}

// threshold returns the threshold that gives a point.
func (e *evaluation) threshold(p point) float64 {
	if e.thresholds == nil || math.IsInf(p.score, 1) {
		return p.midway()
	}
	return e.thresholds[int(-p.score)]
}
