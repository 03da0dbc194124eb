package evaluate_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/evaluate"
	"github.com/resct/resct-gpu/metrics"
)

// One of the three detections matches one of the two true events.
func Example() {
	set, err := evaluate.ReadTruth(context.Background(), "testdata/truth.tsv", dataset.Rules{}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	system, err := set.ReadEvents("testdata/detections.tsv")
	if err != nil {
		log.Fatal(err)
	}
	reports, err := set.Score(metrics.DefaultOptions(), system)
	if err != nil {
		log.Fatal(err)
	}
	rates := reports[0].Event.Macro
	fmt.Printf("precision %.2f, recall %.2f, F1 %.2f\n", rates.Precision, rates.Recall, rates.F1)
	// Output: precision 0.33, recall 0.50, F1 0.40
}

// One of the two events scores only 0.4, so tuning lowers the threshold.
func ExampleTestSet_Tune() {
	set, err := evaluate.ReadTruth(context.Background(), "testdata/truth.tsv", dataset.Rules{}, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	system, err := set.ReadScores("testdata/scores")
	if err != nil {
		log.Fatal(err)
	}
	before, after, err := set.Tune(system, metrics.EventF1, metrics.MedianGrid(), metrics.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F1 %.2f before, %.2f after\n", before.Value(metrics.EventF1), after.Value(metrics.EventF1))
	// Output: F1 0.67 before, 1.00 after
}
