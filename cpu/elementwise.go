package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

func (w *worker) apply(f graph.Func, count int, out, a, b simd.Matrix) {
	if f == graph.Copy {
		w.copy(size(1, count), out, a)
		return
	}
	along([...]func(size simd.Size, out, x, y simd.Matrix){
		graph.Exp: w.Exp, graph.Log: w.Log, graph.Sqrt: w.Sqrt, graph.Sigmoid: w.Sigmoid, graph.Softplus: w.Softplus,
		graph.Add: w.Add, graph.Sub: w.Sub, graph.Mul: w.Mul, graph.Div: w.Div, graph.Max: w.Max, graph.Greater: w.Greater,
	}[f], count, out, a, b)
}

func (c *compiler) elementwise(op *graph.Elementwise) {
	a, b, out := c.broadcast(op.A, op.Out.Shape), c.broadcast(op.B, op.Out.Shape), c.matrix(op.Out)
	c.ranges(op.Out.Size(), chunk, func(w *worker, from, to int) {
		w.apply(op.Func, to-from, out.At(0, from), a(w, from, to), b(w, from, to))
	})
}

// broadcast returns a function that gives up to a chunk of a tensor's elements as if it had the given shape.
func (c *compiler) broadcast(t *graph.Tensor, shape graph.Shape) func(w *worker, from, to int) simd.Matrix {
	data := c.matrix(t)
	if t == nil || t.Size() == shape.Size() {
		return func(_ *worker, from, _ int) simd.Matrix { return data.At(0, from) }
	}

	// Adjacent axes that both broadcast, or both do not, act as one. The innermost comes first.
	type axis struct{ length, stride int }
	var axes []axis
	lengths, strides := shape.Padded(), t.Shape.Strides()
	for i := graph.MaxRank - 1; i >= 0; i-- {
		if last := len(axes) - 1; last >= 0 && (lengths[i] == 1 || (strides[i] == 0) == (axes[last].stride == 0)) {
			axes[last].length *= lengths[i]
		} else if lengths[i] > 1 {
			axes = append(axes, axis{lengths[i], strides[i]})
		}
	}
	expanded := c.reserve(min(chunk, shape.Size()))
	return func(w *worker, from, to int) simd.Matrix {
		var index [graph.MaxRank]int
		for i, rest := 0, from; i < len(axes); i++ {
			index[i], rest = rest%axes[i].length, rest/axes[i].length
		}
		values := expanded.in(w)[:to-from]
		for rest := values; len(rest) > 0; {
			offset, run := 0, rest[:min(len(rest), axes[0].length-index[0])]
			for i, a := range axes {
				offset += index[i] * a.stride
			}
			if axes[0].stride == 0 {
				w.copy(size(1, 1), flat(run), data.At(0, offset))
				fill(run, run[0])
			} else {
				w.copy(size(1, len(run)), flat(run), data.At(0, offset))
			}
			rest, index[0] = rest[len(run):], 0
			for i := 1; i < len(axes); i++ {
				if index[i]++; index[i] < axes[i].length {
					break
				}
				index[i] = 0
			}
		}
		return flat(values)
	}
}
