package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

func (c *compiler) gather(op *graph.Gather) {
	rows, width := elements[int32](c, op.Rows), c.plan.Bytes(op.In)/op.In.Shape[0]
	in, out := c.Input(op.In), c.Input(op.Out)
	c.ranges(len(rows), max(1, 4*chunk/width), func(_ *worker, from, to int) {
		for i := from; i < to; i++ {
			if row := out[i*width:][:width]; rows[i] < 0 {
				clear(row)
			} else {
				copy(row, in[int(rows[i])*width:][:width])
			}
		}
	})
}

func (c *compiler) framesToChannels(op *graph.FramesToChannels) {
	in, out, times, frames := c.matrix(op.In), c.matrix(op.Out), op.Out.Shape[1], op.Out.Shape[3]
	c.stage(op.In.Shape[0], func(w *worker, clip int) {
		for t := range times {
			w.Transpose(size(frames, in.Stride()), out.From((clip*times+t)*in.Stride()), in.From(clip*op.In.Shape[1]+t*frames))
		}
	})
}

func (c *compiler) roll(op *graph.Roll) {
	shifts, in, out := elements[int32](c, op.Shifts), c.floats(op.In), c.floats(op.Out)
	lines, width := op.In.Shape[1], op.In.Shape[2]
	shift := func(i, length int) int {
		by := int(shifts[i]) % length
		if op.Back {
			by = -by
		}
		return (by + length) % length
	}
	c.ranges(op.In.Shape[0], max(1, chunk/(lines*width)), func(_ *worker, from, to int) {
		for row := from; row < to; row++ {
			down, right := shift(2*row, lines), shift(2*row+1, width)
			for i := range lines {
				source, target := in[(row*lines+i)*width:][:width], out[(row*lines+(i+down)%lines)*width:][:width]
				copy(target, source[copy(target[right:], source):])
			}
		}
	})
}

func (c *compiler) concat(op *graph.Concat) {
	out, parts := c.matrix(op.Out), make([]simd.Matrix, len(op.In))
	for i, in := range op.In {
		parts[i] = c.matrix(in)
	}
	c.ranges(op.Out.Size()/out.Stride(), max(1, chunk/out.Stride()), func(w *worker, from, to int) {
		column := 0
		for _, part := range parts {
			w.copy(size(to-from, part.Stride()), out.At(from, column), part.From(from))
			column += part.Stride()
		}
	})
}
