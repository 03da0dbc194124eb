package graph

import "slices"

// Concat joins Half tensors along their last axis. Out is Float32.
type Concat struct {
	In  []*Tensor
	Out *Tensor
}

// Tensors implements [Op].
func (op *Concat) Tensors() (reads, writes []*Tensor) { return slices.Clone(op.In), []*Tensor{op.Out} }

// Concat records a [Concat] of tensors that differ only in their last axis.
func (g *Graph) Concat(parts ...*Tensor) *Tensor {
	op, last, width := &Concat{}, len(parts[0].Shape)-1, 0
	for _, t := range parts {
		require(t.Type == Half && slices.Equal(t.Shape[:len(t.Shape)-1], parts[0].Shape[:last]), "cannot join shape %v to %v, or any but Half", t.Shape, parts[0].Shape)
		op.In, width = append(op.In, t.materialized()), width+t.Shape.Last()
	}
	op.Out = g.temporary(Float32, parts[0].Shape.with(last, width)...)
	g.record(op)
	op.Out.setBackward(func(d gradient) {
		first := 0
		for _, t := range op.In {
			t.accumulate(d.columns(first, t.Shape.Last()))
			first += t.Shape.Last()
		}
	}, op.In...)
	return op.Out
}

// columns gathers a part of the last axis, in the longest runs that tile it.
func (t *Tensor) columns(first, count int) *Tensor {
	width, run := t.Shape.Last(), count
	for first%run != 0 || count%run != 0 || width%run != 0 {
		run--
	}
	var runs []float32
	for start := first; start < t.Size(); start += width {
		for i := range count / run {
			runs = append(runs, float32(start/run+i))
		}
	}
	require(t.Size()/run <= 1<<24, "too many runs to count in float32")
	return t.Reshape(t.Size()/run, run).Gather(t.graph.Constant(Int32, runs, len(runs))).Reshape(t.Shape.with(len(t.Shape)-1, count)...)
}
