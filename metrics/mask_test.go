package metrics_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

func mark(onset, offset float64, label string, value float64) metrics.Mark {
	return metrics.Mark{Event: event(onset, offset, label), Value: value}
}

// figuresOf prints all that a report holds, but for its coverage.
func figuresOf(r *metrics.Report) string {
	text := fmt.Sprintf("%.9v", r.PSDS)
	for _, f := range []*metrics.FScore{r.Event, r.Segment, r.Intersection, r.Clip, r.BestEvent, r.BestSegment, r.BestIntersection, r.BestClip} {
		text += fmt.Sprintf("\n%+v", f)
	}
	return text + fmt.Sprintf("\n%v %v", r.AUC, r.AveragePrecision)
}

// withUnknown adds stretches of single classes and of all, and absences, to a case.
func (c *randomCase) withUnknown(random *rand.Rand) {
	stretches := randomEvents(random, len(c.scores), append([]string{""}, c.classes...))
	for _, clip := range slices.Sorted(maps.Keys(stretches)) {
		for _, e := range stretches[clip] {
			c.truth.Add(clip, metrics.Mark{Event: e, Value: metrics.Unknown * float64(one(e.Label == "" || random.IntN(3) > 0))})
		}
	}
}

// slowUnknown says whether a class is unknown in the tick that starts at a time.
func slowUnknown(truth metrics.Truth, clip, class string, time float64) bool {
	has := func(label string, value float64) bool {
		return slices.ContainsFunc(truth.Labels(clip), func(m metrics.Mark) bool {
			return m.Label == label && m.Value == value && m.Onset <= time && time < m.Offset
		})
	}
	return !has(class, 1) && (has(class, metrics.Unknown) || has("", metrics.Unknown) && !has(class, 0))
}

func TestScoresInUnknownStretchesChangeNothing(t *testing.T) {
	forSeeds(t, 150, func(random *rand.Rand) {
		c := newRandomCase(random)
		c.withUnknown(random)
		grid := []metrics.Rule{{}, {Median: 3}, {MedianSeconds: 0.3}, {Boxes: metrics.Boxes{Step: 0.25, Abs: 0.2}}}
		c.options.PostProcessing.Default, c.options.SegmentMean = grid[random.IntN(len(grid))], random.IntN(2) == 0
		results := func() string {
			return figuresOf(must(metrics.EvaluateScores(c.truth, c.scores, c.options))) +
				fmt.Sprint(must(metrics.Tune(c.truth, c.scores, "psds_custom", grid, c.options)).Classes)
		}
		want := results()
		for clip, s := range c.scores {
			for class, values := range s.Values {
				for frame := range values {
					isUnknown := true
					for time := s.Edges[frame]; time < s.Edges[frame+1]; time += tick {
						isUnknown = isUnknown && slowUnknown(c.truth, clip, s.Classes[class], time)
					}
					if isUnknown {
						values[frame] = 1 - max(values[frame], 0)
					}
				}
			}
		}
		if got := results(); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}

// Frame scores, tables and operating points are cut by different code.
func TestEveryInputIsMaskedAlike(t *testing.T) {
	forSeeds(t, 200, func(random *rand.Rand) {
		c := newRandomCase(random)
		c.withUnknown(random)
		var points []metrics.OperatingPoint
		for level := -3; level < 10; level++ {
			points = append(points, metrics.OperatingPoint{Threshold: float64(level) / 8, Events: c.decode(float64(level) / 8)})
		}
		a, b := must(metrics.EvaluateScores(c.truth, c.scores, c.options)), must(metrics.EvaluateOperatingPoints(c.truth, points, c.options))
		for _, f := range b.Summary() {
			if !agree(f.Value, a.Value(f.Name)) {
				t.Errorf("%s is %g from operating points, and %g from frame scores", f.Name, f.Value, a.Value(f.Name))
			}
		}
		for class, label := range a.Classes {
			var detections int
			for clip, s := range c.scores {
				detections += len(ofClass(c.truth.Detections(clip, s, c.options), label))
			}
			if counted := a.Event.PerClass[class]; counted.TP+counted.FP != detections {
				t.Errorf("%s has %d detections, and the counts %v", label, detections, counted.Counts)
			}
		}
	})
}

func TestUnknownClipsAndAbsencesChangeNothing(t *testing.T) {
	forSeeds(t, 100, func(random *rand.Rand) {
		c := newRandomCase(random)
		want := must(metrics.EvaluateScores(c.truth, c.scores, c.options))
		once := slices.Repeat([]int32{1}, len(c.scores))
		c.truth.Add("clip0", mark(0, 3, "cat", 0), mark(1, 2, "owl", metrics.Unknown))
		c.truth.Add("unheard", mark(0, metrics.MaxSeconds, "", metrics.Unknown))
		c.scores["unheard"], c.truth.Durations["unheard"] = randomScores(random, nil, c.classes), clipSeconds
		got := must(metrics.EvaluateScores(c.truth, c.scores, c.options))
		if figuresOf(got) != figuresOf(want) || got.Coverage.UnknownSeconds != clipSeconds || got.Coverage.UnknownClips != 1 {
			t.Errorf("got %s with %+v\nwant %s", figuresOf(got), got.Coverage, figuresOf(want))
		}
		if a, b := got.Weighted(append(once, 3)).PSDS[0].Value, want.PSDS[0].Value; !agree(a, b) {
			t.Errorf("a resample has the PSDS %g, want %g", a, b)
		}
	})
}

// This holds for false positives per hour, and for the rate of cross-triggers on the classes that the clip has.
func TestAClassIsScoredAsIfItsUnknownClipsWereNotThere(t *testing.T) {
	forSeeds(t, 100, func(random *rand.Rand) {
		c := newRandomCase(random)
		want := must(metrics.EvaluateScores(c.truth, c.scores, c.options))
		others := slices.DeleteFunc(randomEvents(random, 1, c.classes)["clip0"], func(e metrics.Event) bool { return e.Label == "bird" })
		c.truth.Events["other"] = others
		c.truth.Add("other", mark(0, clipSeconds, "Bird", metrics.Unknown))
		c.scores["other"], c.truth.Durations["other"] = randomScores(random, others, c.classes), clipSeconds
		bird := func(r *metrics.Report) string {
			return fmt.Sprint(r.PSDS[0].ClassROC[0], r.AUC.Full.PerClass[0], r.AveragePrecision.PerClass[0],
				r.Event.PerClass[0], r.Segment.PerClass[0], r.Intersection.PerClass[0], r.Clip.PerClass[0], r.BestSegment.PerClass[0])
		}
		if got := must(metrics.EvaluateScores(c.truth, c.scores, c.options)); bird(got) != bird(want) {
			t.Errorf("got %s\nwant %s", bird(got), bird(want))
		}
	})
}

func TestDetectionsBesideUnknownStretches(t *testing.T) {
	for name, c := range map[string]struct {
		detected metrics.Event
		tp, fp   int
	}{
		"within":              {event(5.2, 5.8, "dog"), 0, 0},
		"slightly wider":      {event(4.9, 6.2, "dog"), 0, 0},
		"much longer":         {event(5, 7, "dog"), 0, 1},
		"another class":       {event(5, 6, "cat"), 0, 1},
		"around a point":      {event(7.9, 8.1, "cat"), 0, 0},
		"running into one":    {event(1, 4, "dog"), 1, 0},
		"on a short neighbor": {event(9.1, 9.2, "dog"), 1, 0},
		"on a point in one":   {event(3, 3, "cat"), 1, 0},
	} {
		var truth metrics.Truth
		truth.Add("a", mark(1, 2, "dog", 1), mark(2, 4, "", metrics.Unknown), mark(3, 3, "cat", 1), mark(5, 6, "dog", metrics.Unknown),
			mark(8, 8, "", metrics.Unknown), mark(9, 9.1, "", metrics.Unknown), mark(9.1, 9.2, "dog", 1))
		r := must(metrics.EvaluateEvents(truth, metrics.Events{"a": {c.detected}}, metrics.DefaultOptions()))
		if want := (metrics.Counts{TP: c.tp, FP: c.fp, References: 3}); r.Event.Total != want {
			t.Errorf("%s: got %+v, want %+v", name, r.Event.Total, want)
		}
	}
}

func TestFractionsAboveAHalfAreEvents(t *testing.T) {
	var truth metrics.Truth
	s := &metrics.Scores{Classes: []string{"bell", "cart"}, Edges: metrics.FrameEdges(4, 1), Values: [][]float64{{0.92, 1, 0.5, 0}, {0.04, 0.61, 0.1, 0.7}}}
	var bySecond []metrics.Event
	for class, values := range s.Values {
		for second, value := range values {
			m := mark(float64(second), float64(second+1), s.Classes[class], value)
			if truth.Add("a", m); value > 0.5 {
				bySecond = append(bySecond, m.Event)
			}
		}
	}
	o := metrics.DefaultOptions()
	for _, r := range []*metrics.Report{
		must(metrics.EvaluateScores(truth, map[string]*metrics.Scores{"a": s}, o)), must(metrics.EvaluateEvents(truth, metrics.Events{"a": bySecond}, o)),
	} {
		if slices.ContainsFunc(r.Summary(), func(f metrics.Figure) bool { return !agree(f.Value, 1) }) || r.Event.Total.References != 3 {
			t.Errorf("a perfect system has %v on %d references", r.Summary(), r.Event.Total.References)
		}
	}
	truth.Add("a", mark(0, 1, "bell", math.NaN()))
	if _, err := metrics.EvaluateEvents(truth, nil, o); err == nil {
		t.Error("a value that is no number was taken")
	}
}
