package cpu

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/graphtest"
)

// sketch records a graph of random shapes and values.
type sketch struct {
	*rand.Rand
	graph      *graph.Graph
	parameters *graph.Store
}

func (s sketch) upTo(n int) int { return 1 + s.IntN(n) }

func (s sketch) normal(count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(s.NormFloat64())
	}
	return values
}

func (s sketch) constant(shape ...int) *graph.Tensor {
	return s.graph.Constant(graph.Float32, s.normal(graph.Shape(shape).Size()), shape...)
}

func (s sketch) parameter(shape ...int) *graph.Tensor { return s.parameters.Add("", shape...) }

func (s sketch) filter() graph.Filter {
	return graph.Filter{
		Kernel: graph.Extent{Time: 2*s.upTo(3) - 1, Frequency: 2*s.upTo(3) - 1},
		Stride: graph.Extent{Time: s.upTo(3), Frequency: s.upTo(3)},
	}
}

// convolution may have a map smaller than its kernel, channels that fill no vector, and only one of its gradients.
func (s sketch) convolution() *graph.Tensor {
	f := s.filter()
	bands, inputs, outputs := s.upTo(6), s.upTo(50), s.upTo(50)
	if s.IntN(3) == 0 { // suits Winograd
		f.Kernel.Frequency, f.Stride = 3, graph.Pointwise.Stride
		bands, inputs, outputs = groupBands*s.upTo(2), 40+inputs, 40+outputs
	}
	makers := []func(...int) *graph.Tensor{s.constant, s.parameter, s.parameter, s.constant}[s.IntN(3):]
	return makers[0](s.upTo(2), s.upTo(9), bands, inputs).Conv(makers[1](outputs, inputs, f.Kernel.Frequency, f.Kernel.Time), f)
}

// broadcast is often several chunks long.
func (s sketch) broadcast() *graph.Tensor {
	shape := graph.Shape{s.upTo(5), s.upTo(7), s.upTo(9), s.upTo(700)}
	s.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	part := func() *graph.Tensor {
		part := slices.Clone(shape)
		part[s.IntN(4)], part[s.IntN(4)] = 1, 1
		return s.parameter(part...)
	}
	return part().Mul(part()).Softmax(s.IntN(4)).Add(part())
}

func (s sketch) spectrum() *graph.Tensor {
	const sampleRate = 16000
	hop := s.upTo(1 << s.upTo(12))
	audio := s.constant(2, graph.MaxWindow/2+s.upTo(min(40*hop, 9000)))
	window := graph.MinWindow + 2*s.IntN(min(10*hop, (graph.MaxWindow-graph.MinWindow)/2))
	row := []graph.MelRow{{Clip: float32(s.IntN(2)), Gain: 1, Rate: float32(sampleRate/2 + s.IntN(2*sampleRate)), Window: float32(window)}}
	rows := s.graph.Constant(graph.Float32, graph.Cast[float32](row), 1, graph.MelRowSize)
	return audio.Mel(rows, sampleRate, hop, s.upTo(1<<s.upTo(9)), hop%2 == 0).Mul(s.parameter(1))
}

// evenConvolution has channels that pair up, in any number of groups.
func (s sketch) evenConvolution() *graph.Tensor {
	f := s.filter()
	f.Groups = s.upTo(3)
	inputs, outputs := s.upTo(8)<<s.upTo(3), 2*s.upTo(30)
	if s.IntN(2) == 0 {
		inputs, outputs = graph.Octet*s.upTo(8), graph.Octet*s.upTo(8)
	}
	weight := s.parameter(f.Groups*outputs, inputs, f.Kernel.Frequency, f.Kernel.Time)
	return s.parameter(s.upTo(2), s.upTo(9), s.upTo(9), f.Groups*inputs).Conv(weight, f)
}

func verifySketch(t *testing.T, backend *Backend, name string, seed int, record func(sketch)) {
	t.Helper()
	g := graph.New()
	s := sketch{rand.New(rand.NewPCG(uint64(seed), 0)), g, g.NewStore(true)}
	record(s)
	program, flat := must(g.LoadIsolated(adverse{backend})), s.parameters.Flat()
	check(t, program.Write(flat, s.normal(flat.Size())))
	if err := graphtest.VerifyRun(backend, program); err != nil {
		t.Errorf("%s: %s %d: %v", backend.Name(), name, seed, err)
	}
	check(t, program.Close())
}

func TestOddShapesMatchFloat64(t *testing.T) {
	shrinkTiles(t)
	variants := backends()
	for name, record := range map[string]func(sketch) *graph.Tensor{
		"convolution": sketch.convolution, "broadcast": sketch.broadcast, "spectrum": sketch.spectrum,
	} {
		for seed := range 24 {
			verifySketch(t, variants[seed%len(variants)], name, seed, func(s sketch) {
				out := record(s)
				s.graph.Gradient(out.Mul(s.constant(out.Shape...)).MeanAll(), s.parameters)
			})
		}
	}
}
