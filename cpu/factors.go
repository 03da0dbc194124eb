package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// factors are the two sides of a layer's products, in any precision.
type factors struct {
	kind       simd.Kind
	input      *patch // what the products read
	weights    persistent
	*quantiser // only for integers
}

func (c *compiler) factors(in *patch, times int, p packing, weight *graph.Tensor) *factors {
	if p.kind == simd.Int16Pairs {
		return c.integerFactors(in, times, p, weight, c.floats(weight))
	}
	return &factors{kind: p.kind, input: in, weights: c.pack(p, weight)}
}

// product starts a product with so many times of the filled patch. It still needs its tables.
func (f *factors) product(w *worker, times int, out simd.Matrix) simd.Product {
	p := simd.Product{Kind: f.kind, A: f.input.memory.in(w), B: f.weights.in(w), C: out.Data, Half: out.Half}
	if f.quantiser != nil {
		p.Run, p.Scale = f.limits.channels/2, f.quantise(w, f.input, times)
	}
	return p
}
