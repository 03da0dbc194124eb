package method

import (
	"math"
	"slices"
	"testing"

	"github.com/tphakala/simd/f64"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// tiny returns a step with the paper's augmentations, for clips of half a second and two classes, before its method is recorded.
func tiny(method, loss string, drawn Layout) *Step {
	spec, _ := model.Named("efficrnn-tiny")
	spec.Classes, spec.Features.ClipSamples = []string{"a", "b"}, 8000
	return newStep(Options{
		Method: method, Loss: loss, Dropout: 0.5, Mixup: features.Mixup{Probability: 0.5, Alpha: 1},
		ResolutionRatio: 1.25, ResolutionDistribution: features.LogGaussian, WeakView: Switches{Rate: true}, StrongView: Switches{true, true},
	}, spec, drawn, Labelling{})
}

func length(values []float64) float64 { return math.Sqrt(f64.DotProduct(values, values)) }

func TestEventsMarkEveryFrameThatTheyTouch(t *testing.T) {
	s := tiny("resct", "bce", Layout{Strong: 1})
	got := make([]float32, 16)
	s.markFrames(hostLabels{values: got}, []dataset.Clip{{Events: []dataset.Event{{Class: 0, Onset: 1023, Offset: 2048}, {Class: 1, Onset: 3072, Offset: 4097}, {Class: 1, Onset: 7999, Offset: 8000}}}})
	if want := []float32{1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATakenNameIsRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a loss was replaced")
		}
	}()
	RegisterLoss("bce", afl)
}

func TestLinearPoolingWeighsEachFrameByItsScore(t *testing.T) {
	m := must(model.New(tiny("supervised", "bce", Layout{Weak: 1}).Spec, 1))(t)
	for i := range m.Weights["frame.weight"].Float32s() {
		m.Weights["frame.weight"].Float32s()[i] *= 100 // so that the frames differ
	}
	s := newStep(Options{LinearPooling: true}, m.Spec, Layout{Weak: 1}, Labelling{})
	x := s.Graph.Constant(graph.Float32, make([]float32, m.Features.Frames()*m.Features.Bands), 1, m.Features.Frames(), m.Features.Bands)
	out := s.forward(s.Student, x, nn.Pass{})
	frames, clip := out.Frames.Keep(), out.Clips.Keep()
	p := must(s.Graph.Load(cpu.New()))(t)
	defer p.Close()
	check(t, s.Student.Buffers().Write(p, m.Weights))
	check(t, p.Run())

	var squares, sums [2]float64
	for i, score := range widened(must(p.Read(frames))(t)) {
		squares[i%2] += score * score
		sums[i%2] += score
	}
	if e := length(minus(widened(must(p.Read(clip))(t)), []float64{squares[0] / sums[0], squares[1] / sums[1]})); !(e < 1e-5) {
		t.Errorf("the clip's output is off by %g", e)
	}
}
