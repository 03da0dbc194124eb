package metrics_test

import (
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

func BenchmarkRead1168Clips(b *testing.B) {
	c := loadCase(b, "generated-scores")
	for b.Loop() {
		c.scores()
	}
}

func BenchmarkEvaluate1168Clips(b *testing.B) {
	c := loadCase(b, "generated-scores")
	scores := c.scores()
	for b.Loop() {
		must(metrics.EvaluateScores(c.truth, scores, metrics.DefaultOptions()))
	}
}

func BenchmarkTuneBoxes1168Clips(b *testing.B) {
	c := loadCase(b, "generated-scores")
	scores := c.scores()
	for b.Loop() {
		must(metrics.Tune(c.truth, scores, "psds1", metrics.BoxGrid(), metrics.DefaultOptions()))
	}
}

func BenchmarkBootstrap1168Clips(b *testing.B) {
	c := loadCase(b, "generated-scores")
	report := must(metrics.EvaluateScores(c.truth, c.scores(), metrics.DefaultOptions()))
	for b.Loop() {
		report.Bootstrap(100, 1)
	}
}
