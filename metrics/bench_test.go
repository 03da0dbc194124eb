package metrics_test

import (
	"fmt"
	"math/rand/v2"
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

// longRecording has 10 classes with an event a minute each, in noisy frames of 64 ms. The noise drifts over the whole
// recording, so that detections at low thresholds nest deeply and span many events.
func longRecording(hours int) (metrics.Truth, map[string]*metrics.Scores) {
	const frame, framesPerMinute = 0.064, 938
	random, frames := rand.New(rand.NewPCG(1, 1)), hours*56250
	s := &metrics.Scores{Edges: metrics.FrameEdges(frames, frame)}
	var events []metrics.Event
	for c := range 10 {
		class, values := fmt.Sprint("class", c), make([]float64, frames)
		for i := range values {
			values[i] = 0.3*random.Float64() + 0.2*float64(i)/float64(frames)
		}
		for minute := 0; minute+framesPerMinute < frames; minute += framesPerMinute {
			first := minute + random.IntN(framesPerMinute-100)
			end := first + 5 + random.IntN(95)
			events = append(events, metrics.Event{Onset: s.Edges[first], Offset: s.Edges[end], Label: class})
			for i := first; i < end; i++ {
				values[i] += 0.4
			}
		}
		s.Classes, s.Values = append(s.Classes, class), append(s.Values, values)
	}
	return metrics.Truth{Events: metrics.Events{"long": events}}, map[string]*metrics.Scores{"long": s}
}

func BenchmarkOneRecording(b *testing.B) {
	for _, hours := range []int{1, 10} {
		truth, scores := longRecording(hours)
		b.Run(fmt.Sprintf("evaluate/%dh", hours), func(b *testing.B) {
			for b.Loop() {
				must(metrics.EvaluateScores(truth, scores, metrics.DefaultOptions()))
			}
		})
		b.Run(fmt.Sprintf("tune/%dh", hours), func(b *testing.B) {
			for b.Loop() {
				must(metrics.Tune(truth, scores, "psds1", metrics.BoxGrid(), metrics.DefaultOptions()))
			}
		})
	}
}
