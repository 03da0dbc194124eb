package model

import (
	"math/rand/v2"
	"testing"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

func TestTheGradientsOfPassesAddUp(t *testing.T) { onEachPrecision(t, testPassesAddUp) }

func onEachPrecision(t *testing.T, test func(*testing.T, graph.Backend)) {
	for _, precision := range []cpu.Precision{cpu.Float32, cpu.BFloat16} {
		t.Run(string(precision), func(t *testing.T) {
			backend, err := cpu.New().WithPrecision(precision)
			if err != nil {
				t.Skip(err)
			}
			test(t, backend)
		})
	}
}

// testPassesAddUp runs the same weights over three batches in one step, as SCT does. That must give the sum of three
// steps, but for rounding: a GPU shares its blocks among the passes, and so adds in another order.
func testPassesAddUp(t *testing.T, backend graph.Backend) {
	for _, name := range []string{"efficrnn-tiny", "awam-crnn"} {
		random := rand.New(rand.NewPCG(1, 2))
		m := perturbed(t, name, random)
		questions := []nn.State{newQuestion(m.Spec, random), newQuestion(m.Spec, random), newQuestion(m.Spec, random)}
		want := gradients(t, m, backend, questions[0])
		for _, question := range questions[1:] {
			for name, gradient := range gradients(t, m, backend, question) {
				f32.Add(want[name].Float32s(), want[name].Float32s(), gradient.Float32s())
			}
		}
		worst, most := worstByKind(t, gradients(t, m, backend, questions...), want, want)["gradient"], tolerance(backend, "gradient")
		t.Logf("%s: %s is off by %.2g, and may be by %g", name, worst.tensor, worst.error, most)
		if !(worst.error <= most) {
			t.Fail()
		}
	}
}

// gradients differentiates the sum of the questions' losses, each of a pass of its own.
func gradients(t *testing.T, m *Model, backend graph.Backend, questions ...nn.State) nn.State {
	g := graph.New()
	network, loss := m.Declare(g, true), g.Scalar(0)
	for _, question := range questions {
		loss = loss.Add(lossOf(network.Forward(given(g, question, "features"), nn.Pass{Statistics: graph.Batch}), question))
	}
	gradient := nn.Buffers{{Prefix: "gradient.", Layout: network.Parameters, Flat: g.Gradient(loss, network.Parameters)}}
	results, err := gradient.Read(runOnce(t, g, network, m, backend))
	check(t, err)
	return results
}
