package graph

import "slices"

// ExciteWeights is the two layers of a squeeze-and-excitation gate.
type ExciteWeights struct {
	Reduce, ReduceBias *Tensor // [squeezed, channel], [squeezed]
	Expand, ExpandBias *Tensor // [channel, squeezed], [channel]
}

func (w ExciteWeights) tensors() []*Tensor {
	return []*Tensor{w.Reduce, w.ReduceBias, w.Expand, w.ExpandBias}
}

// Excite computes a squeeze-and-excitation gate for each clip. In is normalised and has no gate yet.
type Excite struct {
	In         Operand
	Weights    ExciteWeights
	Activation Activation // of the hidden layer
	Mean       *Tensor    // [clip, channel]: the mean of In over time and frequency
	Hidden     *Tensor    // [clip, squeezed]: Reduce·Mean + ReduceBias
	Gate       *Tensor    // [clip, channel]: sigmoid(Expand·Activation(Hidden) + ExpandBias)
}

// Tensors implements [Op].
func (op *Excite) Tensors() (reads, writes []*Tensor) {
	return append(op.In.tensors(), op.Weights.tensors()...), []*Tensor{op.Mean, op.Hidden, op.Gate}
}

// ExciteGrad is the backward pass of an [Excite], given D, the gradient by In·Gate.
type ExciteGrad struct {
	Forward  *Excite
	D        *Tensor
	DWeights ExciteWeights
	Offset   *Tensor // [clip, channel]: what the mean adds to the gradient by each element of In
}

// Tensors implements [Op].
func (op *ExciteGrad) Tensors() (reads, writes []*Tensor) {
	inputs, saved := op.Forward.Tensors()
	return slices.Concat(inputs, saved, []*Tensor{op.D}), append(op.DWeights.tensors(), op.Offset)
}

// Excite leaves a squeeze-and-excitation gate (Hu et al., 2018) pending on a normalised feature map.
func (t *Tensor) Excite(w ExciteWeights, hidden Activation) *Tensor {
	require(t.pending.Scale != nil && t.pending.Gate == nil, "a gate follows a normalisation, once")
	g, clips, channels, squeezed := t.graph, t.Shape[0], t.Shape[3], w.ReduceBias.Size()
	require(w.Reduce.Size() == squeezed*channels && w.Expand.Size() == squeezed*channels && w.ExpandBias.Size() == channels,
		"the gate's weights do not fit %d channels", channels)

	op := &Excite{In: t.operand(), Weights: w, Activation: hidden, Mean: g.temporary(Float32, clips, channels)}
	op.Hidden, op.Gate = g.temporary(Float32, clips, squeezed), op.Mean.like()
	g.record(op)
	out := t.Detach()
	out.pending.Gate = op.Gate
	out.setBackward(func(d gradient) {
		back := &ExciteGrad{Forward: op, D: d.Tensor, Offset: op.Mean.like()}
		back.DWeights = ExciteWeights{w.Reduce.like(), w.ReduceBias.like(), w.Expand.like(), w.ExpandBias.like()}
		g.record(back)
		for i, weight := range w.tensors() {
			weight.accumulate(back.DWeights.tensors()[i])
		}
		if t.requiresGrad {
			t.accumulateWithEpilogue(g.recordOperandGrad(&OperandGrad{In: out.operand(), D: d.Tensor, Offset: back.Offset, Out: d.like()}))
		}
	}, append(w.tensors(), t)...)
	return out
}
