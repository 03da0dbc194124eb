package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// sequence is a tensor [clip, time, feature].
type sequence struct {
	clips    simd.Matrix
	features int
}

func (c *compiler) sequence(t *graph.Tensor) sequence {
	if t == nil {
		return sequence{}
	}
	return sequence{c.matrix(t).Strided(t.Shape[1:].Size()), t.Shape.Last()}
}

// at returns one time of the clips from the given one on.
func (s sequence) at(clip, time int) simd.Matrix { return s.clips.At(clip, time*s.features) }

// timeOf is the time that a direction reaches at a step.
func timeOf(direction, step, steps int) int {
	if direction == 0 {
		return step
	}
	return steps - 1 - step
}

func (c *compiler) gru(op *graph.GRU) {
	clips, steps, units := op.Out.Shape[0], op.Out.Shape[1], op.Out.Shape[2]/2
	out, packing := c.sequence(op.Out), transposed(3*units, units, 1)
	if c.suitsIntegerGRU(op.Directions[0].Hidden) {
		packing.kind = simd.Int16Pairs
	}
	state := c.patch(nil, graph.Shape{1, clipsPerTask, 1, units}, clipsPerTask, 1, graph.Extent{}, graph.Extent{}, false)
	products, terms := c.reserve(clipsPerTask*3*units), packing.terms(0, 0)
	for direction, s := range op.Directions {
		c.depth = 0 // the directions run side by side
		x, gates, previous := c.sequence(s.Products), c.sequence(s.Gates), c.sequence(s.Previous)
		xBias, yBias := c.floats(s.InputBias), c.floats(s.HiddenBias)
		recurrence := c.factors(state, clipsPerTask, packing, s.Hidden)
		recurrence.bound(1)
		rows := rowTable(clipsPerTask, recurrence.input.pitch, 3*units)
		c.ranges(clips, clipsPerTask, func(w *worker, from, to int) {
			h, y := matrix(state.memory.zeroed(w), state.pitch), matrix(products.in(w), 3*units)
			for step := range steps {
				t, p := timeOf(direction, step, steps), recurrence.product(w, to-from, y)
				p.Rows, p.Terms = rows[:to-from], terms
				packing.multiply(w, p)
				w.GRU(size(to-from, units), h, x.at(from, t), y, out.at(from, t).At(0, direction*units),
					gates.at(from, t), previous.at(from, t), xBias, yBias)
			}
		})
	}
}

func (c *compiler) gruGrad(op *graph.GRUGrad) {
	clips, steps, units := op.D.Shape[0], op.D.Shape[1], op.D.Shape[2]/2
	d, packing := c.sequence(op.D), transposed(3*units, units, 1).reversed()
	rows, terms := rowTable(clipsPerTask, 3*units, units), termTable(3*units, 1, pitch(units))
	carried, latest := c.reserve(clipsPerTask*units), c.reserve(clipsPerTask*3*units)
	for direction, s := range op.Directions {
		c.depth = 0 // the directions run side by side
		gates, previous, dx, dy := c.sequence(s.Gates), c.sequence(s.Previous), c.sequence(s.DX), c.sequence(s.DY)
		weights := c.pack(packing, s.Hidden)
		c.ranges(clips, clipsPerTask, func(w *worker, from, to int) {
			carry, y := matrix(carried.zeroed(w), units), matrix(latest.in(w), 3*units)
			for step := steps - 1; step >= 0; step-- {
				t := timeOf(direction, step, steps)
				w.GRUGrad(size(to-from, units), carry, d.at(from, t).At(0, direction*units),
					gates.at(from, t), previous.at(from, t), dx.at(from, t), y)
				w.copy(size(to-from, 3*units), dy.at(from, t), y)
				w.Multiply(simd.Product{
					A: y.Data, B: weights.in(w), C: carry.Data,
					Rows: rows[:to-from], Terms: terms, Columns: units, Accumulate: true,
				})
			}
		})
	}
}
