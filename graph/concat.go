package graph

import "slices"

// Concat joins Half tensors along their last axis. Out is Float32.
type Concat struct {
	In  []*Tensor
	Out *Tensor
}

// Tensors implements [Op].
func (op *Concat) Tensors() (reads, writes []*Tensor) { return slices.Clone(op.In), []*Tensor{op.Out} }

// Concat records a [Concat] of tensors that differ only in their last axis. No gradient may flow to them.
func (g *Graph) Concat(parts ...*Tensor) *Tensor {
	op, last, width := &Concat{}, len(parts[0].Shape)-1, 0
	for _, t := range parts {
		require(t.Type == Half && slices.Equal(t.Shape[:len(t.Shape)-1], parts[0].Shape[:last]), "cannot join shape %v to %v, or any but Half", t.Shape, parts[0].Shape)
		require(!g.needsGrad(t), "Concat passes no gradient")
		op.In, width = append(op.In, t.materialized()), width+t.Shape.Last()
	}
	op.Out = g.temporary(Float32, parts[0].Shape.with(last, width)...)
	g.record(op)
	return op.Out
}
