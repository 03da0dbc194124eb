package graph

// Roll rotates each row of In, [row, a, b], along both of its axes: element (i, j) moves to (i + Shifts[row, 0],
// j + Shifts[row, 1]), modulo the lengths, or as far the other way if Back is set. In and Out are Float32.
type Roll struct {
	In, Shifts, Out *Tensor
	Back            bool
}

// Tensors implements [Op].
func (op *Roll) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In, op.Shifts}, []*Tensor{op.Out}
}

// Roll records a [Roll] of t by Int32 shifts.
func (t *Tensor) Roll(shifts *Tensor) *Tensor {
	require(len(t.Shape) == 3 && t.Type == Float32, "cannot roll shape %v, or Half", t.Shape)
	require(shifts.Type == Int32 && shifts.Size() == 2*t.Shape[0], "each row needs two shifts")
	roll := func(in *Tensor, back bool) *Tensor {
		op := &Roll{In: in, Shifts: shifts, Out: in.like(), Back: back}
		t.graph.record(op)
		return op.Out
	}
	out := roll(t, false)
	out.setBackward(func(d gradient) { t.accumulate(roll(d.Tensor, true)) }, t)
	return out
}
