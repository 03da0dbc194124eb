package graph

import "slices"

// Func is a function of one or two elements. All of them pass NaN on.
type Func int

// The functions of a, then those of a and b.
const (
	Copy Func = iota
	Exp
	Log
	Sqrt
	Sigmoid
	Softplus // log(1 + exp(a))

	Add
	Sub
	Mul
	Div
	Max
	Greater // 1 if a > b, else 0
)

// Elementwise applies a function. A and B are Float32 or Half, and broadcast to the shape of Out as in NumPy.
type Elementwise struct {
	Func      Func
	A, B, Out *Tensor
}

// Tensors implements [Op].
func (op *Elementwise) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.A, op.B}, []*Tensor{op.Out}
}

// Add returns t + u.
func (t *Tensor) Add(u *Tensor) *Tensor {
	if (t.isPending() || u.isPending()) && t.Type == u.Type && slices.Equal(t.Shape, u.Shape) {
		return materialize(&Materialize{t.operand(), u.operand(), t.like()}, t, u)
	}
	same := func(d, _, _, _ *Tensor) *Tensor { return d }
	return t.binary(Add, u, same, same)
}

// Sub returns t − u.
func (t *Tensor) Sub(u *Tensor) *Tensor {
	return t.binary(Sub, u,
		func(d, _, _, _ *Tensor) *Tensor { return d },
		func(d, _, _, _ *Tensor) *Tensor { return d.Scale(-1) })
}

// Mul returns t·u.
func (t *Tensor) Mul(u *Tensor) *Tensor {
	return t.binary(Mul, u,
		func(d, _, b, _ *Tensor) *Tensor { return d.Mul(b) },
		func(d, a, _, _ *Tensor) *Tensor { return d.Mul(a) })
}

// Div returns t/u.
func (t *Tensor) Div(u *Tensor) *Tensor {
	return t.binary(Div, u,
		func(d, _, b, _ *Tensor) *Tensor { return d.Div(b) },
		func(d, _, b, out *Tensor) *Tensor { return d.Mul(out.Div(b).Scale(-1)) })
}

// Scale returns t·factor.
func (t *Tensor) Scale(factor float32) *Tensor { return t.Mul(t.graph.Scalar(factor)) }

// Complement returns 1 − t.
func (t *Tensor) Complement() *Tensor { return t.graph.Scalar(1).Sub(t) }

// ClampMin returns max(t, floor).
func (t *Tensor) ClampMin(floor float32) *Tensor {
	return t.binary(Max, t.graph.Scalar(floor), func(d, a, b, _ *Tensor) *Tensor { return d.Mul(a.Greater(b)) }, nil)
}

// Greater returns 1 where t > u and 0 elsewhere. No gradient flows through it.
func (t *Tensor) Greater(u *Tensor) *Tensor { return t.Detach().binary(Greater, u.Detach(), nil, nil) }

// Exp returns the exponential.
func (t *Tensor) Exp() *Tensor {
	return t.unary(Exp, func(d, _, out *Tensor) *Tensor { return d.Mul(out) })
}

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor {
	return t.unary(Log, func(d, a, _ *Tensor) *Tensor { return d.Div(a) })
}

// Sqrt returns the square root.
func (t *Tensor) Sqrt() *Tensor {
	return t.unary(Sqrt, func(d, _, out *Tensor) *Tensor { return d.Div(out.Scale(2)) })
}

// Sigmoid returns 1/(1 + exp(−t)).
func (t *Tensor) Sigmoid() *Tensor {
	return t.unary(Sigmoid, func(d, _, out *Tensor) *Tensor { return d.Mul(out.Mul(out.Complement())) })
}

// Softplus returns log(1 + exp(t)), without overflow.
func (t *Tensor) Softplus() *Tensor {
	return t.unary(Softplus, func(d, a, _ *Tensor) *Tensor { return d.Mul(a.Sigmoid()) })
}

// As returns t in another floating-point type.
func (t *Tensor) As(element Type) *Tensor {
	if t.Type == element {
		return t
	}
	a := t.materialized()
	out := t.graph.elementwise(Copy, a, nil, element, a.Shape)
	out.setBackward(func(d gradient) { a.accumulate(d.Tensor) }, a)
	return out
}

// Assign overwrites t, which lasts between runs, with the values of u. No gradient flows through it.
func (t *Tensor) Assign(u *Tensor) {
	require(t.storage.life == state && slices.Equal(t.Shape, u.Shape), "cannot assign shape %v to %v, or to a temporary", u.Shape, t.Shape)
	requireFloat(t, u)
	t.storage.updated = true
	t.graph.record(&Elementwise{Func: Copy, A: u.materialized(), Out: t})
}

func (t *Tensor) unary(f Func, rule func(d, a, out *Tensor) *Tensor) *Tensor {
	a := t.materialized()
	out := t.graph.elementwise(f, a, nil, a.Type, a.Shape)
	out.setBackward(func(d gradient) { a.accumulate(rule(d.Tensor, a, out)) }, a)
	return out
}

// binaryRule returns the gradient by one argument of out = f(a, b), given d, that by out.
type binaryRule func(d, a, b, out *Tensor) *Tensor

// binary records a function whose result is Half if either argument is.
func (t *Tensor) binary(f Func, u *Tensor, byA, byB binaryRule) *Tensor {
	a, b := t.materialized(), u.materialized()
	element := Float32
	if a.Type == Half || b.Type == Half {
		element = Half
	}
	out := t.graph.elementwise(f, a, b, element, broadcast(a.Shape, b.Shape))
	out.setBackward(func(d gradient) {
		if a.requiresGrad {
			a.accumulate(byA(d.Tensor, a, b, out))
		}
		if b.requiresGrad {
			b.accumulate(byB(d.Tensor, a, b, out))
		}
	}, a, b)
	return out
}

func (g *Graph) elementwise(f Func, a, b *Tensor, element Type, shape Shape) *Tensor {
	requireFloat(a, b)
	op := &Elementwise{Func: f, A: a, B: b, Out: g.temporary(element, shape...)}
	g.record(op)
	return op.Out
}

func requireFloat(tensors ...*Tensor) {
	for _, t := range tensors {
		require(t == nil || t.Type == Float32 || t.Type == Half, "arithmetic needs Float32 or Half")
	}
}

func broadcast(a, b Shape) Shape {
	shape := a.Padded()
	for axis, length := range b.Padded() {
		require(length == shape[axis] || length == 1 || shape[axis] == 1, "cannot broadcast %v with %v", a, b)
		shape[axis] = max(shape[axis], length)
	}
	return shape[MaxRank-max(len(a), len(b)):]
}
