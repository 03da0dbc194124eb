package metrics

import (
	"slices"
	"testing"
)

// wavering has a sound of 0.7 s whose score dips in its middle, and a fainter false one.
func wavering() (Truth, map[string]*Scores) {
	values := []float64{0, 0.4, 0.9, 0.4, 0.4, 0.4, 0.7, 0.4, 0.1, 0.5, 0.5, 0}
	return Truth{Events: Events{"a": {{0.1, 0.8, "owl"}}}},
		map[string]*Scores{"a": {Classes: []string{"owl"}, Edges: FrameEdges(len(values), 0.1), Values: [][]float64{values}}}
}

func TestAnEventReachesAsFarAsItsExtent(t *testing.T) {
	_, scores := wavering()
	for rule, want := range map[Rule][]Event{
		{Threshold: 0.6}:               {{0.2, 0.3, "owl"}, {0.6, 0.7, "owl"}},
		{Threshold: 0.6, Extent: 0.3}:  {{0.1, 0.8, "owl"}},
		{Threshold: 0.05, Extent: 0.3}: {{0.1, 1.1, "owl"}},
	} {
		if got := (PostProcessing{Default: rule}).Events(scores["a"]); !slices.Equal(got, want) {
			t.Errorf("%v gives %v, want %v", rule, got, want)
		}
	}
}

func TestAnExtentMovesOnlyTheFiguresAtTheThreshold(t *testing.T) {
	truth, scores := wavering()
	var reports []*Report
	for _, extent := range []float64{0, 0.3} {
		o := DefaultOptions()
		o.PostProcessing.Default = Rule{Threshold: 0.6, Extent: extent}
		report, err := EvaluateScores(truth, scores, o)
		if err != nil {
			t.Fatal(err)
		}
		reports = append(reports, report)
	}
	if a, b := reports[0], reports[1]; a.Value(IntersectionF1) != 0 || b.Value(IntersectionF1) != 1 || a.Value("psds1") != b.Value("psds1") {
		t.Errorf("got %v and %v", a.Summary(), b.Summary())
	}
}

func TestTuningKeepsAnExtentThatHelps(t *testing.T) {
	truth, scores := wavering()
	o := DefaultOptions()
	o.PostProcessing.Default.Extent = 0.3
	tuned, err := Tune(truth, scores, EventF1, []Rule{{Median: 1}}, o)
	if want := (Rule{Median: 1, Threshold: 0.7, Extent: 0.3}); err != nil || tuned.Rule("owl") != want {
		t.Errorf("got %v (%v), want %v", tuned.Rule("owl"), err, want)
	}
}

func TestOnlyShortEventsGetACollarOfTheirOwn(t *testing.T) {
	for seconds, want := range map[float64]float64{0.0042: 0.002, 0.12: 0.06, 0.25: 0, 0: 0} {
		truth := Truth{Events: Events{"a": {{0, seconds, "x"}, {1, 1 + seconds, "x"}, {2, 9, "y"}}}}
		if got := truth.FittedCollar(); got != want {
			t.Errorf("events of %g s get a collar of %g, want %g", seconds, got, want)
		}
	}
}
