package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// EvaluateScores scores frame scores, exactly over all thresholds. It scores the clips that are in both the truth and
// the scores, and lists the others in the report's Coverage.
func EvaluateScores(truth Truth, scores map[string]*Scores, o Options) (*Report, error) {
	set, err := scoredSet(truth, scores, o.PostProcessing)
	if err != nil {
		return nil, err
	}
	e, err := newEvaluation(set, o)
	if err != nil {
		return nil, err
	}
	e.addFixed()
	e.addSwept(o.SegmentMean)
	var trees treeBuilder
	for i := range set.clips {
		clip := &set.clips[i]
		s := scores[clip.name]
		var events []Event
		for c, t := range s.tracks() {
			rule := o.PostProcessing.Rule(s.Classes[c])
			t = rule.filter(t)
			events = t.appendEvents(events, s.Classes[c], rule.Threshold)
			class, found := set.classOf[s.Classes[c]], trees.build(t)
			for _, m := range e.swept {
				m.count(&m.classes[class], clip, class, found)
			}
		}
		e.countFixed(clip, events)
	}
	return e.finish(), nil
}

// EvaluateEvents scores one set of detections, which gives the F1 scores. A table of events cannot show which clips
// the system never heard, so every clip of the truth is scored.
func EvaluateEvents(truth Truth, detected Events, o Options) (*Report, error) {
	set, err := tabledSet(truth, detected)
	if err != nil {
		return nil, err
	}
	e, err := newEvaluation(set, o)
	if err != nil {
		return nil, err
	}
	e.addFixed()
	for i := range set.clips {
		e.countFixed(&set.clips[i], detected[set.clips[i].name])
	}
	return e.finish(), nil
}

// OperatingPoint is a system's detections at one threshold.
type OperatingPoint struct {
	Threshold float64 // NaN if it is not known
	Events    Events
}

// EvaluateOperatingPoints gives PSDS and the best F1 scores over the points, and the plain F1 scores if a point has
// the default rule's threshold. Clips are treated as by EvaluateEvents.
func EvaluateOperatingPoints(truth Truth, points []OperatingPoint, o Options) (*Report, error) {
	if len(points) == 0 || truth.Durations == nil {
		return nil, errors.New("PSDS needs at least one operating point and the durations of the clips")
	}
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b OperatingPoint) int { return cmp.Compare(b.Threshold, a.Threshold) })
	var tables []Events
	var thresholds []float64
	for _, p := range points {
		tables, thresholds = append(tables, p.Events), append(thresholds, p.Threshold)
	}
	set, err := tabledSet(truth, tables...)
	if err != nil {
		return nil, err
	}
	e, err := newEvaluation(set, o)
	if err != nil {
		return nil, err
	}
	e.thresholds = thresholds
	e.addSwept(false)
	fixed := slices.Index(thresholds, o.PostProcessing.Default.Threshold)
	if fixed >= 0 {
		e.addFixed()
	}
	for i := range set.clips {
		clip := &set.clips[i]
		for rank, table := range tables {
			e.countOperatingPoint(clip, table[clip.name], rank)
		}
		if fixed >= 0 {
			e.countFixed(clip, tables[fixed][clip.name])
		}
	}
	return e.finish(), nil
}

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

// The families of F1, in the order of an evaluation's measures. Swept measures go on with one for each scenario.
const (
	byEvent = iota
	bySegment
	byIntersection
	byClip
	families
)

// evaluation holds the counts of one system, from which a report follows for any weighting of the clips.
type evaluation struct {
	*testSet
	options    Options
	fixed      []*measure // at one threshold; nil if there is none
	swept      []*measure // at all thresholds; nil for a single table of events
	thresholds []float64  // of operating points, by rank
	segments   []clipCount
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

func (e *evaluation) addFixed() {
	for _, n := range e.options.counters(false) {
		e.fixed = append(e.fixed, newMeasure(e.testSet, n))
	}
}

func (e *evaluation) addSwept(segmentMean bool) {
	for _, n := range e.options.counters(segmentMean) {
		e.swept = append(e.swept, newMeasure(e.testSet, n))
	}
	for _, s := range e.options.Scenarios {
		e.swept = append(e.swept, newMeasure(e.testSet, &intersectionCounter{Intersection: s.Intersection}))
	}
}

func (e *evaluation) countFixed(clip *clipTruth, events []Event) {
	detected := e.byClass(events, 1)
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

// countOperatingPoint lets the events appear at the score -rank and vanish at the next, as if a threshold fell.
func (e *evaluation) countOperatingPoint(clip *clipTruth, events []Event, rank int) {
	for class, spans := range e.byClass(events, -float64(rank)) {
		found := detectionsOf(spans)
		for _, m := range e.swept {
			t := &m.classes[class]
			from := len(t.changes)
			m.count(t, clip, class, found)
			t.expire(from, -float64(rank+1))
		}
	}
}

// threshold returns the one that gives a point.
func (e *evaluation) threshold(p point) float64 {
	if e.thresholds == nil || math.IsInf(p.score, 1) {
		return p.midway()
	}
	return e.thresholds[int(-p.score)]
}

func (e *evaluation) finish() *Report {
	var scratch []change
	for _, m := range slices.Concat(e.fixed, e.swept) {
		for c := range m.classes {
			m.classes[c].finish(&scratch)
		}
	}
	r := e.report(e.once())
	e.addBest(r)
	return r
}
