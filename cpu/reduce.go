package cpu

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
)

func (c *compiler) reduce(op *graph.Reduce) {
	in, out := c.floats(op.In), c.floats(op.Out)
	if op.Inner == 1 {
		c.ranges(op.Outer, max(1, chunk/op.Length), func(_ *worker, from, to int) {
			for i := from; i < to; i++ {
				out[i] = op.Factor * reduceRow(in[i*op.Length:][:op.Length], op.Max)
			}
		})
		return
	}

	width := min(op.Inner, chunk/4)
	blocks, lows, factors := ceilDiv(op.Inner, width), c.reserve(width), make([]float32, width)
	fill(factors, op.Factor)
	c.ranges(op.Outer*blocks, max(1, chunk/(op.Length*width)), func(w *worker, from, to int) {
		for i := from; i < to; i++ {
			outer, column := i/blocks, i%blocks*width
			result := out[outer*op.Inner+column:][:min(width, op.Inner-column)]
			block := matrix(in, op.Inner).At(outer*op.Length, column)
			if op.Max {
				copy(result, block.Data)
				w.Extremes(size(op.Length, len(result)), block, lows.in(w), result)
			} else {
				clear(result)
				w.Sum(size(op.Length, len(result)), block, none, result, nil)
			}
			w.Mul(size(1, len(result)), flat(result), flat(result), flat(factors))
		}
	})
}

func reduceRow(row []float32, highest bool) float32 {
	if highest {
		return slices.Max(row)
	}
	sum := 0.0
	for _, x := range row {
		sum += float64(x)
	}
	return float32(sum)
}
