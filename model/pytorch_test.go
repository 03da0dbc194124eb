package model

import (
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/internal/safetensors"
)

const pythonVariable = "RESCT_REFERENCE_PYTHON"

func TestCRNNsMatchPyTorch(t *testing.T) { testCRNNs(t, cpu.New()) }

// tolerance bounds the error of a kind of tensor. In bfloat16, that of gradients is the tiny EffiCRNN's.
func tolerance(backend graph.Backend, kind string) float64 {
	forward, gradient := 2e-5, 2e-4
	if backend.Half() == graph.BFloat16 {
		forward, gradient = 0.02, 0.08
	}
	if kind == "gradient" {
		return gradient
	}
	return forward
}

func testCRNNs(t *testing.T, backend graph.Backend) {
	if os.Getenv(pythonVariable) == "" {
		t.Skipf("%s does not name a Python with PyTorch", pythonVariable)
	}
	names, answers := []string{"crnn", "grouped-crnn", "awam-crnn"}, map[string]nn.State{}
	var folders []string
	for _, name := range names {
		random := rand.New(rand.NewPCG(1, 2))
		m := perturbed(t, name, random)
		question := newQuestion(m.Spec, random)
		answers[name], folders = answer(t, m, question, backend), append(folders, t.TempDir())
		check(t, m.Save(folders[len(folders)-1]))
		check(t, safetensors.Format{}.Write(filepath.Join(folders[len(folders)-1], "question.safetensors"), safetensors.File{Tensors: question}))
	}
	python := exec.CommandContext(t.Context(), os.Getenv(pythonVariable), append([]string{"testdata/differentiate.py"}, folders...)...)
	python.Env = append(os.Environ(), "PYTHONPATH=../bench", "PYTHONDONTWRITEBYTECODE=1", "OMP_NUM_THREADS=1")
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			want, err := safetensors.Format{}.Read(filepath.Join(folders[i], "answer.safetensors"))
			check(t, err)
			for kind, d := range worstByKind(t, answers[name], want.Tensors) {
				t.Logf("%s is off by %.2g, the most of its kind, and may be by %g", d.tensor, d.error, tolerance(backend, kind))
				if !(d.error <= tolerance(backend, kind)) {
					t.Fail()
				}
			}
		})
	}
}

// perturbed returns a model with no tensor left at a neutral value, whose feature frames fill no whole number of
// output frames.
func perturbed(t *testing.T, name string, random *rand.Rand) *Model {
	spec := untrained(t, name, "abcde", 1).Spec
	spec.Features.ClipSamples = 7700
	m, err := New(spec, 1)
	check(t, err)
	for _, name := range slices.Sorted(maps.Keys(m.Weights)) {
		for i, values := 0, m.Weights[name].Float32s(); i < len(values); i++ {
			switch {
			case strings.Contains(name, ".norm."):
				values[i] += 0.6*random.Float32() - 0.3
			case strings.HasSuffix(name, "reduce.bias"): // half of the ReLUs are open
				values[i] = float32(1 - 2*(i%2))
			case !strings.HasPrefix(name, "gru.weight_hh"): // else the input fades on its way through an untrained network
				values[i] *= 2.5
			}
		}
	}
	return m
}

// newQuestion draws features, and the weights of the outputs in a loss.
func newQuestion(spec Spec, random *rand.Rand) nn.State {
	const clips = 3
	draw := func(shape ...int) *tensor.Dense {
		values := make([]float32, graph.Shape(shape).Size())
		for i := range values {
			values[i] = 2*random.Float32() - 1
		}
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	}
	return nn.State{
		"features": draw(clips, spec.Features.Frames(), spec.Features.Bands),
		"frames":   draw(clips, spec.Frames(), len(spec.Classes)), "clips": draw(clips, 1, len(spec.Classes)),
	}
}

func given(g *graph.Graph, question nn.State, name string) nn.Tensor {
	return g.Constant(graph.Float32, question[name].Float32s(), question[name].Shape()...)
}

func lossOf(o Output, question nn.State) nn.Tensor {
	weighted := func(x nn.Tensor, name string) nn.Tensor {
		return x.Mul(given(x.Graph(), question, name)).MeanAll().Scale(float32(x.Size()))
	}
	return weighted(o.Frames, "frames").Add(weighted(o.Clips, "clips"))
}

// runOnce runs a graph with the model's weights in its network.
func runOnce(t *testing.T, g *graph.Graph, network *Network, m *Model, backend graph.Backend) *graph.Program {
	buffers := network.Buffers()
	p, err := g.Load(backend)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	check(t, buffers.Write(p, m.Weights))
	check(t, p.Run())
	return p
}

// answer computes what testdata/differentiate.py does.
func answer(t *testing.T, m *Model, question nn.State, backend graph.Backend) nn.State {
	g := graph.New()
	network, outputs := m.Declare(g, true), map[string]nn.Tensor{}
	run := func(mode string, pass nn.Pass) Output {
		o := network.Forward(given(g, question, "features"), pass)
		outputs[mode+".logits"], outputs[mode+".clips"] = o.Logits.Keep(), o.Clips.Keep()
		return o
	}
	g.WithoutGradient(func() { run("evaluation", nn.Pass{}) })
	gradient := g.Gradient(lossOf(run("training", nn.Pass{Statistics: graph.BatchUpdating}), question), network.Parameters)

	p := runOnce(t, g, network, m, backend)
	results, err := nn.Buffers{
		{Prefix: "gradient.", Layout: network.Parameters, Flat: gradient}, {Layout: network.Statistics, Flat: network.Statistics.Flat()},
	}.Read(p)
	check(t, err)
	for name, output := range outputs {
		values, err := p.Read(output)
		check(t, err)
		results[name] = tensor.New(tensor.WithBacking(values))
	}
	return results
}

// deviation is the error of a tensor, relative to its length.
type deviation struct {
	tensor string
	error  float64
}

// worstByKind groups tensors by the first part of their names. That of the running statistics is "blocks".
func worstByKind(t *testing.T, got, want nn.State) map[string]deviation {
	distance := func(a, b []float32) (total float64) {
		for i := range b {
			total = math.Hypot(total, float64(a[i]-b[i]))
		}
		return total
	}
	worst := map[string]deviation{}
	for name := range want {
		if got[name] == nil || got[name].Size() != want[name].Size() {
			t.Fatalf("there is no %s of %d elements", name, want[name].Size())
		}
		scale := want[name].Float32s()
		for cancelled, neighbour := range map[string]string{"conv.bias": "norm.bias", "project.norm.bias": "project.norm.weight"} {
			if layer, ok := strings.CutSuffix(name, cancelled); ok { // the next normalisation may leave it no gradient
				scale = want[layer+neighbour].Float32s()
			}
		}
		e := distance(got[name].Float32s(), want[name].Float32s()) / distance(make([]float32, len(scale)), scale)
		if kind, _, _ := strings.Cut(name, "."); e > worst[kind].error || math.IsNaN(e) {
			worst[kind] = deviation{name, e}
		}
	}
	return worst
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
