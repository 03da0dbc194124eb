package graph

import "slices"

// Activation is the function that follows a normalisation. A backend refuses to compile one that it does not know.
type Activation int

// The activations.
const (
	NoActivation Activation = iota
	SiLU                    // x·sigmoid(x)
	ReLU                    // max(x, 0)
	HardSwish               // x·clamp(x + 3, 0, 6)/6
)

// Transform is what is still to be done to a stored feature map: Activation(raw·Scale + Shift)·Gate. Each step is
// optional, but Activation and Gate come only with Scale and Shift.
type Transform struct {
	Scale, Shift *Tensor // [channel]
	Activation   Activation
	Gate         *Tensor // [clip, channel]
}

// Operand is a feature map as an operation loads it. Storing only each convolution's raw output, and transforming it
// on the way in, is what keeps the memory traffic of a step low.
type Operand struct {
	Raw *Tensor
	Transform
}

func (o Operand) tensors() []*Tensor { return []*Tensor{o.Raw, o.Scale, o.Shift, o.Gate} }

// BackwardEpilogue takes a gradient back through an operand's transform. It is the last step of the operation that
// computes the gradient.
type BackwardEpilogue struct {
	// Activation, if set, multiplies the gradient by its slope at raw·Scale + Shift.
	Activation Activation
	// Norm, if set, is computed from the gradient as it is then stored.
	Norm *NormGrad
}

// Materialize stores the value of A, plus that of B if B.Raw is set.
type Materialize struct {
	A, B Operand
	Out  *Tensor
}

// Tensors implements [Op].
func (op *Materialize) Tensors() (reads, writes []*Tensor) {
	return append(op.A.tensors(), op.B.tensors()...), []*Tensor{op.Out}
}

// OperandGrad is a [BackwardEpilogue] as an operation of its own, for a gradient that no convolution computes. It
// applies it to D·In.Gate + Offset. In.Gate and Offset come together or not at all. Out is nil when it would equal D.
type OperandGrad struct {
	In               Operand
	D                *Tensor
	Offset           *Tensor // [clip, channel]
	Out              *Tensor
	BackwardEpilogue BackwardEpilogue
}

// Tensors implements [Op].
func (op *OperandGrad) Tensors() (reads, writes []*Tensor) {
	reads, writes = op.BackwardEpilogue.Norm.tensors()
	return slices.Concat(reads, op.In.tensors(), []*Tensor{op.D, op.Offset}), append(writes, op.Out)
}

// SiLU returns t·sigmoid(t). After a normalisation it is left pending.
func (t *Tensor) SiLU() *Tensor {
	if t.onlyNormPending() {
		return t.Activate(SiLU)
	}
	t = t.materialized()
	return t.Mul(t.Sigmoid())
}

func (t *Tensor) onlyNormPending() bool {
	return t.pending.Scale != nil && t.pending.Activation == NoActivation && t.pending.Gate == nil
}

// Activate adds an activation to the normalisation that is pending on t.
func (t *Tensor) Activate(activation Activation) *Tensor {
	require(t.onlyNormPending(), "an activation follows a normalisation, once")
	out := t.Detach()
	out.pending.Activation = activation
	out.setBackward(func(d gradient) {
		if d.epilogue == nil {
			d = t.graph.recordOperandGrad(&OperandGrad{In: out.operand(), D: d.Tensor, Out: d.like()})
		}
		d.epilogue.Activation = activation
		t.accumulateWithEpilogue(d)
	}, t)
	return out
}

func (t *Tensor) operand() Operand { return Operand{t.view(0, t.Shape), t.pending} }

func (t *Tensor) isPending() bool { return t.pending != Transform{} }

// materialized returns t with its pending transform applied.
func (t *Tensor) materialized() *Tensor {
	if !t.isPending() {
		return t
	}
	return materialize(&Materialize{A: t.operand(), Out: t.like()}, t)
}

// materialize records op, whose result is the sum of the terms.
func materialize(op *Materialize, terms ...*Tensor) *Tensor {
	op.Out.graph.record(op)
	op.Out.setBackward(func(d gradient) {
		for _, term := range terms {
			term.accumulate(d.Tensor)
		}
	}, terms...)
	return op.Out
}

func (g *Graph) recordOperandGrad(op *OperandGrad) gradient {
	g.record(op)
	if op.Out == nil {
		return gradient{op.D, &op.BackwardEpilogue}
	}
	return gradient{op.Out, &op.BackwardEpilogue}
}
