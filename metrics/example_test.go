package metrics_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/metrics"
)

func ExampleEvaluateEvents() {
	truth := metrics.Truth{Events: metrics.Events{
		"yard.wav":  {{Onset: 1, Offset: 3, Label: "cat"}, {Onset: 4, Offset: 6, Label: "dog"}},
		"night.wav": {},
	}}
	detected := metrics.Events{
		"yard.wav":  {{Onset: 1.1, Offset: 3.2, Label: "cat"}, {Onset: 4, Offset: 6, Label: "dog"}},
		"night.wav": {{Onset: 7, Offset: 8, Label: "dog"}},
	}
	report, err := metrics.EvaluateEvents(truth, detected, metrics.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("event F1 %.2f on %d clips\n", report.Event.Macro.F1, report.Coverage.Clips)
	for _, c := range report.Event.PerClass {
		fmt.Printf("%s: precision %.2f, recall %.2f\n", c.Class, c.Precision, c.Recall)
	}
	// Output:
	// event F1 0.83 on 2 clips
	// cat: precision 1.00, recall 1.00
	// dog: precision 0.50, recall 1.00
}

// barking is a clip with a dog from 1 to 4 s, heard by a detector that falters in the middle.
func barking() (metrics.Truth, map[string]*metrics.Scores) {
	truth := metrics.Truth{Events: metrics.Events{"yard.wav": {{Onset: 1, Offset: 4, Label: "dog"}}}}
	return truth, map[string]*metrics.Scores{"yard.wav": {
		Classes: []string{"dog"},
		Edges:   metrics.FrameEdges(10, 0.5),
		Values:  [][]float64{{0.1, 0.1, 0.9, 0.8, 0.1, 0.8, 0.9, 0.7, 0.1, 0.1}},
	}}
}

func ExampleEvaluateScores() {
	truth, scores := barking()
	options := metrics.DefaultOptions()
	options.PostProcessing.Default.Median = 3
	report, err := metrics.EvaluateScores(truth, scores, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Value("psds1"), report.Value("psds2"), report.Value(metrics.EventF1))
	// Output: 1 1 1
}

func ExampleTune() {
	truth, scores := barking()
	options := metrics.DefaultOptions()
	tuned, err := metrics.Tune(truth, scores, metrics.EventF1, metrics.MedianGrid(), options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tuned.Rule("dog"))

	options.PostProcessing = tuned
	report, err := metrics.EvaluateScores(truth, scores, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("scored clips that were tuned on:", report.Coverage.TunedOn)
	// Output:
	// median of 3 frames, threshold 0.45
	// scored clips that were tuned on: 1
}

func ExamplePostProcessing_Events() {
	probabilities := tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float32{
		0.9, 0.1,
		0.8, 0.4,
		0.2, 0.4,
		0.1, 0.1,
	}))
	scores, err := metrics.NewScores([]string{"cat", "dog"}, metrics.FrameEdges(4, 0.064), probabilities)
	if err != nil {
		log.Fatal(err)
	}
	post := metrics.PostProcessing{
		Default: metrics.Rule{Threshold: 0.5},
		Classes: map[string]metrics.Rule{"dog": {Threshold: 0.3}},
	}
	fmt.Println(post.Events(scores))
	// Output: [{0 0.128 cat} {0.064 0.192 dog}]
}

// findsSome gives 100 clips with a dog each, and a report on a system that finds so many of them.
func findsSome(found int) *metrics.Report {
	truth, detected := metrics.Truth{Events: metrics.Events{}}, metrics.Events{}
	for i := range 100 {
		clip := fmt.Sprint(i, ".wav")
		truth.Events[clip] = []metrics.Event{{Onset: 1, Offset: 2, Label: "dog"}}
		if i < found {
			detected[clip] = truth.Events[clip]
		}
	}
	report, err := metrics.EvaluateEvents(truth, detected, metrics.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	return report
}

func ExampleReport_Bootstrap() {
	interval := findsSome(60).Bootstrap(1000, 1)[0]
	fmt.Printf("%s %.2f (%.2f to %.2f)\n", interval.Name, interval.Value, interval.Low, interval.High)
	// Output: event_f1 0.75 (0.67 to 0.82)
}

func ExampleCompare() {
	differences, err := metrics.Compare(findsSome(66), findsSome(60), 1000, 1)
	if err != nil {
		log.Fatal(err)
	}
	d := differences[0]
	fmt.Printf("%s %+.2f (%+.2f to %+.2f), significant: %v\n", d.Name, d.Value, d.Low, d.High, d.P < 0.05)
	// Output: event_f1 +0.05 (+0.01 to +0.08), significant: true
}
