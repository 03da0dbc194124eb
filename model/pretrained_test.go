package model

import (
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"
	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/internal/pytorch"
	"github.com/resct/resct-gpu/internal/safetensors"
	"github.com/resct/resct-gpu/model/mobilenet"
)

const referenceFolder = "../../shared/pretrained"

// randomBackbone has weights that keep the activations near the corners of ReLU and hard swish.
func randomBackbone(t *testing.T, name string) *Model {
	spec, err := Named(name)
	check(t, err)
	spec.Classes, spec.Features.ClipSamples = []string{"a", "b", "c"}, 35*spec.Features.Hop
	m, err := New(spec, 1)
	check(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(m.Weights)) {
		values := m.Weights[name].Float32s()
		for i, x := range values {
			if strings.Contains(name, ".norm.") {
				x += 0.6*random.Float32() - 0.3
			} else if strings.HasSuffix(name, ".weight") {
				x *= 2.1
			}
			values[i] = graph.RoundToBFloat16(x)
		}
	}
	return m
}

// sweeps is two clips of a rising tone, in noise that swells.
func sweeps(samples int) *tensor.Dense {
	random, audio := rand.New(rand.NewPCG(3, 4)), make([]float32, 2*samples)
	for i := range audio {
		at := float64(i) / float64(len(audio))
		audio[i] = float32(0.1*math.Sin(at*float64(i)) + 0.05*(0.1+at*at)*random.NormFloat64())
	}
	return tensor.New(tensor.WithShape(2, samples), tensor.WithBacking(audio))
}

// listen computes what testdata/pytorch/pretrained.py does. It standardises the model, as that does.
func listen(t *testing.T, m *Model, backend graph.Backend) nn.State {
	g, answer := graph.New(), nn.State{}
	network, audio := m.Declare(g, false), given(g, nn.State{"": sweeps(m.Features.ClipSamples)}, "")
	view := m.Features.Record(audio, 2, features.Mix{})
	frames := network.Backbone(view.Features)
	outputs := map[string]nn.Tensor{"features": view.Features.Keep(), "frames": frames.Keep(), "scores": network.Head().Detect(frames).Keep()}
	p, err := g.Load(backend)
	check(t, err)
	defer p.Close()
	for range 2 {
		check(t, network.Buffers().Write(p, m.Weights))
		copy(view.Rows(p), []graph.MelRow{m.Features.Row(0, 1, m.Features.Reference()), m.Features.Row(1, 1, m.Features.Reference())})
		check(t, p.Run())
		for name, output := range outputs {
			values, err := p.Read(output)
			check(t, err)
			answer[name] = tensor.New(tensor.WithBacking(values))
		}
		m.Standardise(slices.Values([][]float32{answer["frames"].Float32s()}))
	}
	return answer
}

// sketched keeps the stored answers small.
func sketched(answer nn.State) nn.State {
	return sketch(nn.State{"statistic.features": answer["features"], "statistic.frames": answer["frames"], "scores": answer["scores"]})
}

func expectClose(t *testing.T, got, want nn.State, backend graph.Backend) {
	for name, values := range want {
		limit := tolerance(backend, "")
		if strings.HasSuffix(name, "features") { // which every backend computes in float32
			limit = tolerance(cpu.New(), "")
		}
		e := distance(got[name].Float32s(), values.Float32s()) / distance(make([]float32, values.Size()), values.Float32s())
		if t.Logf("%s is off by %.2g", name, e); got[name].Size() != values.Size() || !(e <= limit) {
			t.Errorf("%s has %d numbers, want %d, and may be off by %g", name, got[name].Size(), values.Size(), limit)
		}
	}
}

var storedBackbones = []string{"mn04_as", "frame_mn06"}

func TestBackbonesMatchPyTorch(t *testing.T) { onEachPrecision(t, testBackbones) }

func testBackbones(t *testing.T, backend graph.Backend) {
	for _, name := range storedBackbones {
		data, err := stored.ReadFile(storedPath(name))
		check(t, err)
		got := sketched(listen(t, randomBackbone(t, name), backend))
		expectClose(t, got, unflatten(t, graph.Cast[float32](data), got), backend)
	}
}

// askReference skips without the reference implementation.
func askReference(t *testing.T, models ...*Model) (answers []nn.State) {
	if _, err := os.Stat(referenceFolder); err != nil || os.Getenv(pythonVariable) == "" {
		t.Skipf("it needs %s, and a Python with PyTorch in %s", referenceFolder, pythonVariable)
	}
	var folders []string
	for _, m := range models {
		question := maps.Clone(m.Weights)
		question["audio"] = sweeps(m.Features.ClipSamples)
		for key, values := range mobilenet.Export(m.Design.Name, m.Weights) {
			question["checkpoint."+key] = values
		}
		folders = append(folders, t.TempDir())
		check(t, safetensors.Format{}.Write(filepath.Join(folders[len(folders)-1], "question.safetensors"), safetensors.File{Tensors: question}))
	}
	python := exec.CommandContext(t.Context(), os.Getenv(pythonVariable), append([]string{"testdata/pytorch/pretrained.py"}, folders...)...)
	python.Env = append(os.Environ(), "PYTHONPATH="+referenceFolder, "PYTHONDONTWRITEBYTECODE=1", "OMP_NUM_THREADS=1")
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, folder := range folders {
		answer, err := safetensors.Format{}.Read(filepath.Join(folder, "answer.safetensors"))
		check(t, err)
		answers = append(answers, answer.Tensors)
	}
	return answers
}

func trainedBackbone(t *testing.T) *Model {
	file, err := pytorch.Read(filepath.Join(referenceFolder, "mn04_as.pt"))
	if err != nil {
		t.Skip(err)
	}
	_, backbone, err := Pretrained(file.Tensors)
	check(t, err)
	m := randomBackbone(t, "mn04_as")
	maps.Copy(m.Weights, backbone)
	return m
}

func TestBackbonesAnswersAreCurrent(t *testing.T) {
	models := []*Model{trainedBackbone(t)}
	models[0].Features.ClipSamples = 320000
	for _, n := range mobilenet.Networks() {
		models = append(models, randomBackbone(t, n.Name))
	}
	for i, want := range askReference(t, models...) {
		name := models[i].Design.Name
		t.Run(name, func(t *testing.T) { expectClose(t, listen(t, models[i], cpu.New()), want, cpu.New()) })
		if *update && i > 0 && slices.Contains(storedBackbones, name) {
			check(t, os.WriteFile(storedPath(name), graph.Cast[byte](flatten(sketched(want))), 0o666))
		}
	}
}

// The authors' counts include their own heads.
func TestBackbonesHaveTheirPublishedSizes(t *testing.T) {
	tagger := func(top, hidden int) int { return (top+1)*hidden + (hidden+1)*527 }
	for name, want := range map[string]int{
		"mn04_as": 983_599 - tagger(384, 512), "mn05_as": 1_431_239 - tagger(480, 640), "mn10_as": 4_876_831 - tagger(960, 1280),
		"frame_mn06": 1_615_022 - 2*577*447, "frame_mn10": 3_830_798 - 2*961*447,
	} {
		m, got := randomBackbone(t, name), 0
		checkpoint := mobilenet.Export(name, m.Weights)
		for key, values := range checkpoint {
			if !strings.Contains(key, "running_") {
				got += values.Size()
			}
		}
		spec, backbone, err := Pretrained(checkpoint)
		if err != nil || got != want || spec.Design.Name != name || len(backbone) != len(checkpoint) {
			t.Errorf("%s has %d parameters, not %d, or is taken for %q: %v", name, got, want, spec.Design.Name, err)
		}
	}
}

func TestDamagedBackbonesAreRefused(t *testing.T) {
	const key = "features.4.block.1.1.running_var"
	for want, damage := range map[string]func(nn.State){
		"none of the backbones mn04_as": func(s nn.State) { clear(s) },
		key + " is missing":             func(s nn.State) { delete(s, key) },
		key + " is float32 [8]":         func(s nn.State) { s[key] = s["features.0.1.bias"] },
		key + " holds NaN":              func(s nn.State) { s[key].Float32s()[3] = float32(math.NaN()) },
		key + " holds a negative":       func(s nn.State) { s[key].Float32s()[3] = -1 },
	} {
		checkpoint := mobilenet.Export("mn04_as", randomBackbone(t, "mn04_as").Weights)
		damage(checkpoint)
		if _, _, err := Pretrained(checkpoint); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAFileKeepsABackboneWithFinerFrames(t *testing.T) {
	m, folder := randomBackbone(t, "mn04_as"), t.TempDir()
	m.Features.Rate, m.Features.CutoffHz, m.Features.RobustScaling = 256000, 96000, true
	m.Features.Hop = 80
	want := listen(t, m, cpu.New())["scores"].Float32s()
	check(t, m.Save(folder))
	loaded, err := Load(folder)
	check(t, err)
	if got := listen(t, loaded, cpu.New())["scores"].Float32s(); !reflect.DeepEqual(loaded.Spec, m.Spec) || !slices.Equal(got, want) {
		t.Errorf("the loaded model is %+v", loaded.Spec)
	}
	if m.FrameSamples() != 640 || len(want) != 2*18*3 || m.Frames() != 18 {
		t.Errorf("%d frames of %d samples give %d scores", m.Frames(), m.FrameSamples(), len(want))
	}
}

func TestFineTuningTrainsOnlyTheLastBlocks(t *testing.T) { testFineTuning(t, cpu.New()) }

// testFineTuning holds the gradient to the change in the loss along it.
func testFineTuning(t *testing.T, backend graph.Backend) {
	m, random := randomBackbone(t, "mn04_as"), rand.New(rand.NewPCG(5, 6))
	m.Design.Encoder.(*mobilenet.Encoder).Tuned = 12
	question := newQuestion(m.Spec, random)
	slope, squares := gradients(t, m, backend, question), 0.0
	maps.DeleteFunc(slope, func(name string, _ *tensor.Dense) bool { return !strings.HasPrefix(name, "gradient.backbone.") })
	for name, values := range slope {
		squares += math.Pow(distance(make([]float32, values.Size()), values.Float32s()), 2)
		if strings.Contains(name, "norm") || strings.Contains(name, "depthwise") || strings.Contains(name, "blocks.2.") {
			t.Errorf("%s is trained", name)
		}
	}
	lossAfter := func(step float64) float64 {
		for name, values := range slope {
			f32.AddScaled(m.Weights[strings.TrimPrefix(name, "gradient.")].Float32s(), float32(step/math.Sqrt(squares)), values.Float32s())
		}
		g := graph.New()
		network := m.Declare(g, false)
		loss := lossOf(network.Forward(given(g, question, "features"), nn.Pass{}), question).Keep()
		value, err := runOnce(t, g, network, m, cpu.New()).Read(loss)
		check(t, err)
		return float64(value[0])
	}
	const step = 0.002
	if got := (lossAfter(step) - lossAfter(-2*step)) / (2 * step); len(slope) != 12*2+8*4+1 || !(math.Abs(got/math.Sqrt(squares)-1) < 0.02) {
		t.Errorf("the gradient by %d tensors has the length %g, and the loss changes by %g along it", len(slope), math.Sqrt(squares), got)
	}
}
