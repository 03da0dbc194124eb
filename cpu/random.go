package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

func (c *compiler) noise(op *graph.Noise) {
	key, values, out := elements[uint32](c, op.Key), c.floats(op.Values), c.floats(op.Out)
	c.ranges(len(out), chunk, func(_ *worker, from, to int) {
		for i := from; i < to; i++ {
			out[i] = values[graph.DropoutDraw([2]uint32(key), op.Stream, uint32(i))%uint32(len(values))]
		}
	})
}

// mask is a [graph.Mask] with its key in memory.
type mask struct {
	graph.Mask
	key []uint32
}

func (c *compiler) mask(m graph.Mask) mask { return mask{m, elements[uint32](c, m.Key)} }

// apply multiplies a run of elements, whose first has the given number.
func (m mask) apply(w *worker, out, in simd.Matrix, first, count int) {
	const streamSpacing = 0x9e3779b9 // as in graph.DropoutDraw
	if m.key != nil && (m.Threshold > 0 || m.Factor != 1) {
		w.Dropout(size(1, count), out, in, uint32(first), m.key[0], m.key[1]+m.Stream*streamSpacing, m.Threshold, m.Factor)
	} else if &out.Data[0] != &in.Data[0] {
		w.copy(size(1, count), out, in)
	}
}

func (c *compiler) dropout(op *graph.Dropout) {
	mask, in, out := c.mask(op.Mask), c.matrix(op.In), c.matrix(op.Out)
	c.ranges(op.Out.Size(), chunk, func(w *worker, from, to int) { mask.apply(w, out.At(0, from), in.At(0, from), from, to-from) })
}
