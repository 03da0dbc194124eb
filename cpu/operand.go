package cpu

import (
	"fmt"
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// positions selects evenly spaced positions of one clip. The index first counts from the start of the batch.
type positions struct{ clip, first, count, step int }

func (p positions) of(m simd.Matrix) simd.Matrix { return m.From(p.first).Strided(p.step * m.Stride()) }

// source is a feature map that is computed as it is loaded.
type source interface {
	load(w *worker, into simd.Matrix, at positions)
}

// operand is a [graph.Operand] in memory.
type operand struct {
	raw, gate    simd.Matrix
	scale, shift []float32
	activation   graph.Activation
	producer     *producer // optional
}

func (c *compiler) operand(o graph.Operand) *operand {
	if o.Activation < graph.NoActivation || o.Activation > graph.HardSwish {
		c.err = fmt.Errorf("cpu: unknown activation %d", o.Activation)
	}
	if o.Gate != nil && slices.ContainsFunc(c.activated, o.Raw.Overlaps) {
		o.Transform = graph.Transform{Gate: o.Gate}
	}
	return &operand{c.matrix(o.Raw), c.matrix(o.Gate), c.floats(o.Scale), c.floats(o.Shift), o.Activation, nil}
}

// at returns some positions of the raw map.
func (o *operand) at(w *worker, p positions) simd.Matrix {
	if o.producer != nil {
		return o.producer.from(w, p.first).Strided(p.step * o.raw.Stride())
	}
	return p.of(o.raw)
}

// ahead is the memory of some positions, unless they will be computed in the cache.
func (o *operand) ahead(position, count int) []float32 {
	if o.producer != nil {
		return nil
	}
	return span(o.raw, position, count)
}

// activate is [simd.Kernels.Transform] with any activation.
func (w *worker) activate(a graph.Activation, size simd.Size, out, x, add simd.Matrix, scale, shift, gate []float32) {
	if rectifies(a) {
		w.Rectify(size, out, x, add, scale, shift, gate, a == graph.HardSwish)
	} else {
		w.Transform(size, out, x, add, scale, shift, gate, a == graph.SiLU)
	}
}

func rectifies(a graph.Activation) bool { return a == graph.ReLU || a == graph.HardSwish }

func (o *operand) load(w *worker, into simd.Matrix, at positions) {
	if o.scale == nil && o.gate.Data == nil {
		w.copy(size(at.count, o.raw.Stride()), into, o.at(w, at))
	} else {
		o.loadPlus(w, into, none, at)
	}
}

func (o *operand) loadPlus(w *worker, into, add simd.Matrix, at positions) {
	w.activateNarrow(o.activation, size(at.count, o.raw.Stride()), into, o.at(w, at), add, o.scale, o.shift, o.gate.From(at.clip).Data)
}

// outputGrad is a normalised [graph.OutputGrad] in memory.
type outputGrad struct {
	d, raw               simd.Matrix
	scale, slope, offset []float32
}

func (c *compiler) outputGrad(t graph.OutputGrad) source {
	if t.Raw == nil {
		return &operand{raw: c.matrix(t.D)}
	}
	return &outputGrad{c.matrix(t.D), c.matrix(t.Raw), c.floats(t.Scale), c.floats(t.Slope), c.floats(t.Offset)}
}

func (t *outputGrad) load(w *worker, into simd.Matrix, at positions) {
	w.Blend(size(at.count, t.d.Stride()), into, at.of(t.d), at.of(t.raw), t.scale, t.slope, t.offset)
}

// lightTiles cuts a feature map into runs of positions, for an operation with little arithmetic.
func lightTiles(shape graph.Shape) tiles {
	return newTiles(shape[0], shape[1:len(shape)-1].Size(), max(1, chunk/4/shape.Last()), 4)
}

func (c *compiler) sum(op *graph.Materialize) func(w *worker, at positions) {
	a, b, out := c.operand(op.A), c.operand(op.B), c.matrix(op.Out)
	if a.scale == nil {
		a, b = b, a
	}
	return func(w *worker, at positions) {
		into, add := out.From(at.first), b.raw.From(at.first)
		if b.scale != nil {
			b.load(w, into, at)
			add = into
		}
		a.loadPlus(w, into, add, at)
	}
}

func (c *compiler) materialize(op *graph.Materialize) {
	if c.plan.Fused(op) {
		return
	}
	sum, tiles := c.sum(op), lightTiles(op.Out.Shape)
	c.stage(tiles.parts, func(w *worker, part int) {
		for t := range tiles.of(part) {
			sum(w, positions{t.clip, t.start, t.length, 1})
		}
	})
}

// epilogue finishes a gradient by an operand, as a [graph.BackwardEpilogue] says.
type epilogue struct {
	in          *operand
	add, offset simd.Matrix
	activation  graph.Activation
}

// apply sets some positions of out from the same ones of d, and adds them to the tally.
func (u *epilogue) apply(w *worker, out, d simd.Matrix, tally *tally, clip, position, count int) {
	if rectifies(u.activation) {
		linear, x := epilogue{in: u.in, add: u.add, offset: u.offset}, u.in.raw.From(position)
		linear.apply(w, out, d, &noTally, clip, position, count)
		w.RectifyGrad(size(count, d.Stride()), out.From(position), x, u.in.scale, u.in.shift, u.activation == graph.HardSwish)
		tally.add(w, out.From(position), x, count)
		return
	}
	var gate, scale []float32
	if u.offset.Data != nil {
		gate = u.in.gate.From(clip).Data
	}
	if u.activation == graph.SiLU {
		scale = u.in.scale
	}
	out, x := out.From(position), u.in.raw.From(position)
	if scale == nil && gate == nil && u.add.Data == nil {
		if d := d.From(position); &d.Data[0] != &out.Data[0] {
			w.copy(size(count, d.Stride()), out, d)
		}
		tally.add(w, out, x, count)
		return
	}
	w.BackwardEpilogue(size(count, d.Stride()), out, d.From(position), u.add.From(position), x,
		gate, u.offset.From(clip).Data, scale, u.in.shift, tally.sum, tally.dot)
	tally.added(count)
}

func (c *compiler) operandGrad(op *graph.OperandGrad) {
	u := &epilogue{in: c.operand(op.In), offset: c.matrix(op.Offset), activation: op.BackwardEpilogue.Activation}
	d, out := c.matrix(op.D), c.matrix(op.Out)
	if op.Out == nil {
		out = d
	}
	tiles := lightTiles(op.In.Raw.Shape)
	sums := c.moments(op.BackwardEpilogue.Norm != nil, tiles.parts, d.Stride())
	c.stage(tiles.parts, func(w *worker, part int) {
		tally := sums.start(w, part)
		for t := range tiles.of(part) {
			u.apply(w, out, d, tally, t.clip, t.start, t.length)
		}
		tally.flush()
	})
	c.normGrad(op.BackwardEpilogue.Norm, sums, op.In.Raw.Size()/d.Stride())
}
