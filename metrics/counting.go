package metrics

import (
	"fmt"
	"slices"
)

// counter is a way to judge the detections of one class in one clip.
type counter interface {
	references(clip *clipTruth, class int32) int
	count(out *classTally, clip *clipTruth, class int32, found detections)
}

// measure is a counter and what it has counted.
type measure struct {
	counter
	classes       []classTally
	substitutions []clipCount
}

func newMeasure(set *testSet, n counter) *measure {
	m := &measure{counter: n, classes: make([]classTally, len(set.classes))}
	for i := range set.clips {
		clip := &set.clips[i]
		for class := range clip.references {
			t := &m.classes[class]
			t.references = appendCount(t.references, clip.index, int64(n.references(clip, class)))
		}
	}
	return m
}

// The families of F1, in the order of an evaluation's measures. When all thresholds are counted, one measure for each
// PSDS scenario follows them.
const (
	byEvent = iota
	bySegment
	byIntersection
	byClip
	families
)

// evaluation holds what is known of one system, from which a report follows for any weighting of the clips.
type evaluation struct {
	*testSet
	options    Options
	fixed      []*measure // at one threshold; nil if there is none
	source     source     // of the detections at all thresholds; nil for a single table of events
	thresholds []float64  // of operating points, by rank
	segments   []clipCount
	// By class, the segments and the clips that are left out, because the class may or may not be in them.
	unknownSegments, unknownClips [][]clipCount
}

// maxSegments bounds the work and memory that a mistaken unit of time can cause.
const maxSegments = 1e8

func newEvaluation(set *testSet, o Options) (*evaluation, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	e := &evaluation{testSet: set, options: o}
	grid := segmentCounter{length: toMicros(o.SegmentSeconds)}
	for i := range set.clips {
		e.segments = appendCount(e.segments, int32(i), int64(grid.segments(&set.clips[i])))
	}
	if n := set.once().sum(e.segments); n > maxSegments {
		return nil, fmt.Errorf("the clips have %d segments of %g s, and the limit is %.0f; are the times in seconds?", n, o.SegmentSeconds, maxSegments)
	}
	e.unknownSegments, e.unknownClips = grid.countUnknown(set), (&segmentCounter{length: endOfTime}).countUnknown(set)
	return e, nil
}

func (o Options) counters(segmentMean bool) []counter {
	return []counter{
		byEvent:        &collarCounter{Collar: o.Collar},
		bySegment:      &segmentCounter{length: toMicros(o.SegmentSeconds), mean: segmentMean},
		byIntersection: &intersectionCounter{Intersection: Intersection{DTC: o.Intersection.DTC, GTC: o.Intersection.GTC}},
		byClip:         &segmentCounter{length: endOfTime},
	}
}

func (e *evaluation) countFixed(eventsOf func(*clipTruth) []Event) {
	for _, n := range e.options.counters(false) {
		e.fixed = append(e.fixed, newMeasure(e.testSet, n))
	}
	for i := range e.clips {
		e.countClip(&e.clips[i], eventsOf(&e.clips[i]))
	}
}

func (e *evaluation) countClip(clip *clipTruth, events []Event) {
	detected := e.detected(clip, events, 1)
	for class := range clip.references {
		detected[class] = slices.Clip(detected[class]) // a class that is only missed counts too
	}
	collar := e.fixed[byEvent].counter.(*collarCounter)
	var unmatched leftovers
	var inSegments, inClip segmentErrors
	for class, spans := range detected {
		found := detectionsOf(spans)
		for _, m := range e.fixed {
			m.count(&m.classes[class], clip, class, found)
		}
		unmatched.gather(collar, clip.references[class], spans)
		inSegments.gather(e.fixed[bySegment].counter.(*segmentCounter))
		inClip.gather(e.fixed[byClip].counter.(*segmentCounter))
	}
	for family, count := range [families]int64{
		byEvent: unmatched.substitutions(collar.Collar), bySegment: inSegments.substitutions(), byClip: inClip.substitutions(),
	} {
		e.fixed[family].substitutions = appendCount(e.fixed[family].substitutions, clip.index, count)
	}
}
