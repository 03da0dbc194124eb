package metrics_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/metrics"
)

func event(onset, offset float64, label string) metrics.Event {
	return metrics.Event{Onset: onset, Offset: offset, Label: label}
}

func evaluateClip(references, detected []metrics.Event) (*metrics.Report, error) {
	truth := metrics.Truth{Events: metrics.Events{"a": references}, Durations: map[string]float64{"a": 10}}
	return metrics.EvaluateEvents(truth, metrics.Events{"a": detected}, metrics.DefaultOptions())
}

func TestCornerCases(t *testing.T) {
	type events = []metrics.Event
	for name, c := range map[string]struct {
		references, detected                  events
		event, segment, intersection, errRate float64
	}{
		"no detections":       {events{event(1, 2, "a")}, nil, 0, 0, 0, 1},
		"a class never hit":   {events{event(1, 2, "a"), event(3, 4, "b")}, events{event(1, 2, "a")}, 0.5, 0.5, 0.5, 0.5},
		"an unknown class":    {events{event(1, 2, "a")}, events{event(1, 2, "a"), event(5, 6, "b")}, 1, 1, 1, 1},
		"another spelling":    {events{event(1, 2, "Dog bark"), event(3, 4, "dog_bark.")}, events{event(1, 2, "DOG-BARK"), event(3, 4, "Dog bark")}, 1, 1, 1, 0},
		"another code":        {events{event(1, 2, "a")}, events{event(1, 2, "A")}, 0, 0, 0, 1},
		"a substitution":      {events{event(1, 2, "a")}, events{event(1, 2, "b")}, 0, 0, 0, 1},
		"on the collar":       {events{event(2, 2.9, "a")}, events{event(2.2, 2.9, "a")}, 1, 1, 1, 0},
		"on the criterion":    {events{event(0.1, 0.7, "a")}, events{event(0.4, 0.7, "a")}, 0, 1, 1, 2},
		"overlapping truth":   {events{event(1, 4, "a"), event(3, 6, "a")}, events{event(1, 6, "a")}, 1, 1, 1, 0},
		"touching truth":      {events{event(1, 3, "a"), event(3, 5, "a")}, events{event(1, 5, "a")}, 0, 1, 1, 1.5},
		"a doubled event":     {events{event(1, 4, "a")}, events{event(1, 2, "a"), event(1, 2, "a")}, 0, 0.5, 0, 3},
		"past the clip":       {events{event(1, 2, "a")}, events{event(1, 2, "a"), event(10, 11, "a")}, 2. / 3, 2. / 3, 1, 1},
		"an event of no time": {events{event(1, 2, "a")}, events{event(1, 2, "a"), event(5.5, 5.5, "a")}, 2. / 3, 2. / 3, 1, 1},
	} {
		r := must(evaluateClip(c.references, c.detected))
		got := []float64{r.Event.Macro.F1, r.Segment.Macro.F1, r.Intersection.Macro.F1, r.Event.Micro.ErrorRate}
		for i, want := range []float64{c.event, c.segment, c.intersection, c.errRate} {
			if !agree(got[i], want) {
				t.Errorf("%s: got %v, want %v at %d", name, got, want, i)
			}
		}
	}
}

func TestADetectionSubstitutesForOneReference(t *testing.T) {
	references := []metrics.Event{event(1, 3, "a"), event(1, 3, "b"), event(5, 6, "a")}
	r := must(evaluateClip(references, []metrics.Event{event(1, 3, "c"), event(8, 9, "c")}))
	got := []int{r.Event.Substitutions, r.Segment.Substitutions, r.Intersection.Substitutions, r.Clip.Substitutions}
	if want := []int{1, 2, 0, 1}; !reflect.DeepEqual(got, want) || !agree(r.Segment.Micro.ErrorRate, 6./5) {
		t.Errorf("substitutions %v, want %v; segment error rate %v", got, want, r.Segment.Micro.ErrorRate)
	}
}

// Every reference competes with its neighbours here, so a search that forgot its dead ends would be quadratic.
func TestMatchesALongTrill(t *testing.T) {
	const notes = 100_000
	var references, detected []metrics.Event
	for i := range notes * 5 / 4 {
		references = append(references, event(float64(i)*0.1, float64(i)*0.1+0.05, "a"))
		detected = append(detected, event(float64(i)*0.08, float64(i)*0.08+0.04, "a"))
	}
	if got := must(evaluateClip(references[:notes], detected)).Event.Total.TP; got != notes {
		t.Errorf("%d matches, want %d", got, notes)
	}
}

func TestPartialAUCAndSegmentMeans(t *testing.T) {
	truth := metrics.Truth{Events: metrics.Events{"a": {event(0, 2, "x")}}}
	scores := map[string]*metrics.Scores{"a": {
		Classes: []string{"x"}, Edges: metrics.FrameEdges(8, 0.5), Values: [][]float64{{9, 9, 5, 5, 5, 1, 0, 0}},
	}}
	o := metrics.DefaultOptions()
	o.MaxFPR = 0.25 // the ROC runs from (0, 0.5) straight to (0.5, 1)
	auc := must(metrics.EvaluateScores(truth, scores, o)).AUC
	if !agree(auc.Partial.Value, 0.625) || !agree(auc.Staircase.Value, 0.5) || !agree(auc.McClish.Value, 11./14) {
		t.Errorf("got %+v", auc)
	}
	o.SegmentMean = true
	if got := must(metrics.EvaluateScores(truth, scores, o)).AUC.Partial.Value; !agree(got, 1) {
		t.Errorf("mpAUC of segment means = %v, want 1", got)
	}
}

func TestScoresOnlyTheClipsThatArePresent(t *testing.T) {
	truth, scores := barking()
	truth.Events["absent.wav"] = []metrics.Event{event(1, 2, "dog")}
	truth.Events["yard.wav"] = append(truth.Events["yard.wav"], event(2, 3, "dog"), event(8, 9, "owl"))
	truth.Durations = map[string]float64{"yard.wav": 5, "absent.wav": 5}
	scores["stray.wav"] = scores["yard.wav"]
	r := must(metrics.EvaluateScores(truth, scores, metrics.DefaultOptions()))
	want := metrics.Coverage{
		Clips: 1, Seconds: 5, Missing: []string{"absent.wav"}, Unlisted: []string{"stray.wav"},
		MergedReferences: 1, LateReferences: 1, Undetected: []string{"owl"},
	}
	if !reflect.DeepEqual(r.Coverage, want) || !agree(r.PSDS[0].PerClass[0], 1) || !agree(r.PSDS[0].PerClass[1], 0) {
		t.Errorf("coverage %+v, PSDS per class %v", r.Coverage, r.PSDS[0].PerClass)
	}
}

func TestColumnsOfScoresAreAlwaysClasses(t *testing.T) {
	truth, scores := barking()
	s := scores["yard.wav"]
	s.Classes, s.Values = []string{"Dog", "OWL", "owl"}, [][]float64{s.Values[0], s.Values[0], s.Values[0]}
	r := must(metrics.EvaluateScores(truth, scores, metrics.DefaultOptions()))
	if !reflect.DeepEqual(r.Classes, s.Classes) || !reflect.DeepEqual(r.Coverage.Respelled, []string{"dog"}) || r.Value("psds2") != 1 {
		t.Errorf("classes %v, coverage %+v, figures %v", r.Classes, r.Coverage, r.Summary())
	}
}

func TestKnowsTunedClipsByTheirAnnotation(t *testing.T) {
	_, scores := barking()
	s := scores["yard.wav"]
	detailed, plain := []metrics.Event{event(1.013, 2.1, "dog"), event(2.5, 4, "dog")}, []metrics.Event{event(0, 5, "dog")}
	o := metrics.DefaultOptions()
	tuned := must(metrics.Tune(metrics.Truth{Events: metrics.Events{"1.wav": detailed, "2.wav": plain}},
		map[string]*metrics.Scores{"1.wav": s, "2.wav": s}, "psds2", metrics.BoxGrid(), o))
	if err := json.Unmarshal(must(json.Marshal(tuned)), &o.PostProcessing); err != nil || !reflect.DeepEqual(tuned, o.PostProcessing) {
		t.Fatalf("%+v came back from JSON as %+v: %v", tuned, o.PostProcessing, err)
	}
	for _, c := range []struct {
		name   string
		events []metrics.Event
		want   int
	}{{"renamed.flac", detailed, 1}, {"moved/2.flac", plain, 1}, {"3.wav", plain, 0}, {"1.wav", detailed[:1], 0}} {
		r := must(metrics.EvaluateScores(metrics.Truth{Events: metrics.Events{c.name: c.events}}, map[string]*metrics.Scores{c.name: s}, o))
		if r.Coverage.TunedOn != c.want {
			t.Errorf("%s: TunedOn = %d, want %d", c.name, r.Coverage.TunedOn, c.want)
		}
	}
}

func TestASystemDoesNotDifferFromItself(t *testing.T) {
	for _, d := range must(metrics.Compare(findsSome(50), findsSome(50), 100, 7)) {
		if d.Value != 0 || d.Low != 0 || d.High != 0 || d.P != 1 {
			t.Errorf("got %+v", d)
		}
	}
}

// Ten equally good classes differ only by chance, and more so in a resample.
func TestTheIntervalOfAPSDSIsCentred(t *testing.T) {
	truth, detected := metrics.Truth{Events: metrics.Events{}, Durations: map[string]float64{}}, metrics.Events{}
	for i := range 200 {
		clip := fmt.Sprint(i)
		truth.Events[clip], truth.Durations[clip] = []metrics.Event{event(1, 2, fmt.Sprint("class", i%10))}, 10
		detected[clip] = truth.Events[clip][:i/100]
	}
	r := must(metrics.EvaluateOperatingPoints(truth, []metrics.OperatingPoint{{Events: detected}}, metrics.DefaultOptions()))
	if i := r.Bootstrap(200, 1)[0]; !agree(i.Value, 0.5) || !agree(i.Low+i.High, 1) || !(i.High-i.Low > 0.1) {
		t.Errorf("got %+v", i)
	}
}

func TestFewClipsGiveNoInterval(t *testing.T) {
	dog := []metrics.Event{event(1, 2, "dog")}
	perfect, deaf := must(evaluateClip(dog, dog)), must(evaluateClip(dog, nil))
	i, d := perfect.Bootstrap(100, 1)[0], must(metrics.Compare(perfect, deaf, 100, 1))[0]
	if !math.IsNaN(i.Low) || !math.IsNaN(d.High) || !math.IsNaN(d.P) || d.Value != 1 {
		t.Errorf("got %+v and %+v", i, d)
	}
}

func TestNoticesDurationsThatDoNotFit(t *testing.T) {
	one, scores := barking()
	evaluate := func(seconds float64) (*metrics.Report, error) {
		truth := metrics.Truth{Events: metrics.Events{}, Durations: map[string]float64{}}
		for _, clip := range strings.Split("abcdefghij", "") {
			truth.Events[clip], truth.Durations[clip], scores[clip] = one.Events["yard.wav"], seconds, scores["yard.wav"]
		}
		return metrics.EvaluateScores(truth, scores, metrics.DefaultOptions())
	}
	if nearly, longer := must(evaluate(5.5)).Coverage.CutShort, must(evaluate(10)).Coverage.CutShort; nearly != nil || len(longer) != 10 {
		t.Errorf("cut short: %v and %v", nearly, longer)
	}
	if _, err := evaluate(5000); err == nil || !strings.Contains(err.Error(), "durations in seconds") {
		t.Errorf("milliseconds give %v", err)
	}
}

func TestARecordingWithoutFramesHasNoEvents(t *testing.T) {
	s := &metrics.Scores{Classes: []string{"x"}, Edges: []float64{0, 0}, Values: [][]float64{{1}}}
	for _, rule := range caseRules {
		post := metrics.PostProcessing{Default: rule}
		if events, filtered := post.Events(s), post.Apply(s); len(events) > 0 || filtered.Validate() != nil {
			t.Errorf("%v gives %v and %v", rule, events, filtered)
		}
	}
}

func failure[T any](_ T, err error) error { return err }

func TestRefusals(t *testing.T) {
	truth, scores := barking()
	o := metrics.DefaultOptions()
	withRule := func(rule metrics.Rule) error { return metrics.PostProcessing{Default: rule}.Validate(nil) }
	withScenario := func(s metrics.Scenario) error { o := o; o.Scenarios = []metrics.Scenario{s}; return o.Validate() }
	withValues := func(backing any) error {
		return failure(metrics.NewScores([]string{"x"}, []float64{0, 1, 2}, tensor.New(tensor.WithShape(2, 1), tensor.WithBacking(backing))))
	}
	dog := []metrics.Event{event(1, 2, "dog")}
	fine := o
	fine.SegmentSeconds = 0.001
	for want, err := range map[string]error{
		"before onset":       failure(evaluateClip(dog, []metrics.Event{event(2, 1, "dog")})),
		"onset NaN":          failure(evaluateClip([]metrics.Event{event(math.NaN(), 1, "dog")}, nil)),
		"has no events":      failure(evaluateClip(nil, dog)),
		"no clip is in both": failure(metrics.EvaluateEvents(truth, metrics.Events{"other": dog}, o)),
		"times in seconds":   failure(metrics.EvaluateEvents(truth, metrics.Events{"yard.wav": {event(0, 1e6, "dog")}}, fine)),
		"no valid entry":     failure(metrics.EvaluateScores(metrics.Truth{Events: truth.Events, Durations: map[string]float64{}}, scores, o)),
		"the durations of":   failure(metrics.EvaluateOperatingPoints(truth, []metrics.OperatingPoint{{}}, o)),
		"cannot tune":        failure(metrics.Tune(truth, scores, "mpauc", nil, o)),
		"different clips":    failure(metrics.Compare(findsSome(1), must(evaluateClip(dog, dog)), 1, 1)),
		"unknown class":      metrics.PostProcessing{Classes: map[string]metrics.Rule{"cow": {}}}.Validate([]string{"dog"}),
		"not 4":              withRule(metrics.Rule{Median: 4}),
		"not -3":             withRule(metrics.Rule{Median: -3}),
		"threshold is NaN":   withRule(metrics.Rule{Threshold: math.NaN()}),
		"choose one":         withRule(metrics.Rule{Median: 3, MedianSeconds: 1}),
		"abs or rel":         withRule(metrics.Rule{Boxes: metrics.Boxes{Step: 1}}),
		"taken":              withScenario(metrics.Scenario{Name: metrics.EventF1}),
		"dtc, gtc":           withScenario(metrics.Scenario{Name: "psds", MaxEFPR: 1}),
		"needs a cttc":       withScenario(metrics.Scenario{Name: "psds", MaxEFPR: 1, AlphaCT: 1}),
		"at 1 s is NaN":      withValues([]float32{0, float32(math.NaN())}),
		"of float32":         withValues([]float64{0, 1}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
