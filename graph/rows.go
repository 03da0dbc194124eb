package graph

// Gather copies along the first axis: row i of Out is row Rows[i] of In, or zeros if that is negative. In and Out are
// both Float32 or both Half.
type Gather struct {
	In, Rows, Out *Tensor
}

// Tensors implements [Op].
func (op *Gather) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In, op.Rows}, []*Tensor{op.Out}
}

// Gather picks rows by an Int32 vector, as in [Gather]. No gradient may flow to t.
func (t *Tensor) Gather(rows *Tensor) *Tensor {
	require(rows.Type == Int32 && !t.graph.needsGrad(t), "Gather needs Int32 rows and passes no gradient")
	requireFloat(t)
	op := &Gather{In: t.materialized(), Rows: rows, Out: t.graph.temporary(t.Type, t.Shape.with(0, rows.Size())...)}
	t.graph.record(op)
	return op.Out
}

// Slice views rows from (included) to (excluded) of the first axis.
func (t *Tensor) Slice(from, to int) *Tensor {
	count := t.Shape[0]
	require(0 <= from && from < to && to <= count, "cannot slice rows %d:%d of %v", from, to, t.Shape)
	if to-from == count {
		return t
	}
	t = t.materialized()
	out := t.view(from*t.Shape[1:].Size(), t.Shape.with(0, to-from))
	out.setBackward(func(d gradient) {
		rows := make([]float32, count)
		for i := range rows {
			rows[i] = float32(i - from)
			if i >= to {
				rows[i] = -1
			}
		}
		t.accumulate(d.Gather(t.graph.Constant(Int32, rows, count)))
	}, t)
	return out
}
