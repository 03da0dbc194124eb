package cpu

import (
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

func (c *compiler) decibels(op *graph.Decibels) {
	in, out, partners, share := c.floats(op.In), c.floats(op.Out), elements[int32](c, op.Partners), c.floats(op.Share)
	length, width := op.In.Shape[1:].Size(), op.In.Shape.Last()
	all, vectors := size(length/width, width), c.reserve(3*width)
	floor := slices.Repeat([]float32{float32(math.Pow(10, graph.MinDecibels/20.0))}, width)
	ceiling := slices.Repeat([]float32{float32(math.Pow(10, graph.MaxDecibels/20.0))}, width)
	c.stage(op.In.Shape[0], func(w *worker, row int) {
		x, y := matrix(in[row*length:], width), matrix(out[row*length:], width)
		a, b, offset := vectors.zeroed(w)[:width], vectors.in(w)[width:2*width], vectors.in(w)[2*width:]
		if partners != nil {
			fill(a, share[0])
			fill(b, 1-share[0])
			w.Blend(all, y, x, matrix(in[int(partners[row])*length:], width), a, b, offset)
			x = y
		}
		w.Max(all, y, x, flat(floor))
		w.Min(all, y, y, flat(ceiling))
		w.Log(all, y, y, none)
		copy(a, y.Data)
		copy(b, y.Data)
		w.Extremes(all, y, a, b)
		low, high := slices.Min(a), slices.Max(b)
		// The lowest level is subtracted first, since a constant row has a huge scale, which would magnify rounding.
		fill(a, low)
		w.Sub(all, y, y, flat(a))
		fill(a, 2/(high-low+graph.DecibelEpsilon*math.Ln10/20))
		fill(offset, -1)
		w.Transform(all, y, y, none, a, offset, nil, false)
	})
}
