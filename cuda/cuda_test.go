//go:build cuda

package cuda

import (
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/graphtest"
	"github.com/resct/resct-gpu/graph/nn"
)

func open(t *testing.T) *Backend {
	t.Helper()
	b, err := Open()
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func verify(t *testing.T, b *Backend, cases []graphtest.Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if err := graphtest.Verify(b, c); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestOperations(t *testing.T) { verify(t, open(t), graphtest.Cases()) }

// With few multiprocessors, each block takes several tiles even in a small case. With little shared memory, channels
// come in several chunks and weights are streamed.
func TestOperationsOnASmallDevice(t *testing.T) {
	b := open(t)
	b.device.Multiprocessors, b.device.SharedPerMultiprocessor = 2, 64<<10
	verify(t, b, graphtest.Cases())
}

func TestRandomConvolutions(t *testing.T) {
	b := open(t)
	b.device.Multiprocessors = 3
	var cases []graphtest.Case
	for seed := range uint64(30) {
		cases = append(cases, graphtest.RandomConvolution(seed))
	}
	verify(t, b, cases)
}

// Verify shows that absorbed operations come out right. This shows that they are absorbed.
func TestResidualBlocksNeedNoPassesOfTheirOwn(t *testing.T) {
	g := graph.New()
	weights := nn.NewWeights(g, true)
	p, pass := weights.Root(), nn.Pass{Statistics: graph.Batch}
	x := nn.Pointwise(p, 8, 16).Forward(g.Input(graph.Half, 2, 9, 4, 8), pass)
	for range 3 {
		y := nn.Pointwise(p, 16, 64).Forward(x, pass).SiLU()
		y = nn.Depthwise(p, 64, extent{Time: 1, Frequency: 3}, single).Forward(y, pass).SiLU()
		x = nn.Residual(x, nn.Pointwise(p, 64, 16).Forward(nn.NewSqueezeExcite(p, 64, 4).Forward(y), pass))
	}
	g.Gradient(x.Conv(g.State(graph.Float32, 3, 16), graph.Pointwise).Exp().MeanAll(), weights.Parameters)
	program, err := g.Load(open(t))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	absorbed := 0
	for _, op := range slices.Concat(program.Plan.Waves...) {
		switch op.(type) {
		case *graph.Materialize, *graph.OperandGrad:
			absorbed++
			if !program.Plan.Fused(op) {
				t.Errorf("a %T has a launch of its own", op)
			}
		}
	}
	if absorbed != 9 {
		t.Errorf("found %d such operations, want a sum and two gradients in each of three blocks", absorbed)
	}
}

func TestEachRunSeesItsOwnInputs(t *testing.T) {
	g := graph.New()
	digit, number := g.Input(graph.Float32, 1), g.State(graph.Float32, 1)
	number.Assign(number.Scale(10).Add(digit))
	p, err := g.Load(open(t))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for value := range 7 {
		p.Set(digit, []float32{float32(value + 1)})
		if err := p.Run(); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := p.Read(number); err != nil || got[0] != 1234567 {
		t.Errorf("seven runs that were not waited for gave %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	b := open(t)
	for want, record := range map[string]func(*graph.Graph){
		"a depthwise convolution": func(g *graph.Graph) {
			f := graph.Filter{Kernel: extent{Time: 5, Frequency: 5}, Stride: single, Depthwise: true}
			g.Input(graph.Half, 1, 9, 9, 8).Conv(g.State(graph.Float32, 8, 1, 5, 5), f)
		},
		"a GRU of 136 units": func(g *graph.Graph) {
			weight := func(shape ...int) *graph.Tensor { return g.State(graph.Float32, shape...) }
			w := graph.GRUWeights{Input: weight(408, 8), Hidden: weight(408, 136), InputBias: weight(408), HiddenBias: weight(408)}
			g.Input(graph.Half, 1, 9, 8).GRU(w, w)
		},
		"a squeeze-excite gate on 32768 channels": func(g *graph.Graph) {
			p := nn.NewWeights(g, false).Root()
			nn.NewSqueezeExcite(p, 1<<15, 1).Forward(nn.Pointwise(p, 8, 1<<15).Forward(g.Input(graph.Half, 1, 1, 1, 8), nn.Pass{}))
		},
		"not enough memory: at least 1024.0 GiB": func(g *graph.Graph) { g.State(graph.Float32, 1<<19, 1<<19) },
	} {
		g := graph.New()
		record(g)
		if _, err := g.Load(b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
