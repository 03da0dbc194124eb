package graph

import "slices"

// gradient is the derivative of the loss by a tensor's value, that is, after the tensor's pending transform.
type gradient struct {
	*Tensor
	// epilogue is that of the operation which computes the gradient, if it has one. Setting its fields makes that
	// operation also differentiate the pending transform, which spares a pass.
	epilogue *BackwardEpilogue
}

// WithoutGradient records a part of the computation through which no gradient flows.
func (g *Graph) WithoutGradient(record func()) {
	defer func(was bool) { g.noGrad = was }(g.noGrad)
	g.noGrad = true
	record()
}

// Gradient records the backward pass from a scalar. The result is laid out as parameters.Flat(). A graph has at most
// one backward pass.
func (g *Graph) Gradient(loss *Tensor, parameters *Store) *Tensor {
	require(loss.Size() == 1 && loss.requiresGrad, "the loss must be a scalar that depends on a parameter")
	flat := g.State(Float32, parameters.Flat().Size())
	g.WithoutGradient(func() {
		loss.accumulate(g.Scalar(1).Reshape(loss.Shape...))
		for _, rule := range slices.Backward(g.tape) {
			rule()
		}
		for _, entry := range parameters.entries {
			if d, ok := g.gradients[entry.Tensor]; ok {
				d.moveTo(flat.view(entry.Offset, d.Shape))
			}
		}
	})
	g.tape = nil
	return flat
}

// needsGrad reports whether an operation on the tensors, recorded now, needs a backward rule.
func (g *Graph) needsGrad(tensors ...*Tensor) bool {
	return !g.noGrad && slices.ContainsFunc(tensors, func(t *Tensor) bool { return t.requiresGrad })
}

// setBackward gives t the rule that passes its gradient on to its sources.
func (t *Tensor) setBackward(rule func(d gradient), sources ...*Tensor) {
	g := t.graph
	if !g.needsGrad(sources...) {
		return
	}
	t.requiresGrad = true
	g.tape = append(g.tape, func() {
		if d, ok := g.gradients[t]; ok {
			rule(d)
		}
	})
}

// accumulate adds d to the gradient of t, summing over the axes along which t was broadcast.
func (t *Tensor) accumulate(d *Tensor) {
	if t.requiresGrad {
		t.accumulateWithEpilogue(gradient{Tensor: d.sumTo(t.Shape, t.Type)})
	}
}

func (t *Tensor) accumulateWithEpilogue(d gradient) {
	if earlier, ok := t.graph.gradients[t]; ok {
		d = gradient{Tensor: earlier.Add(d.Tensor)}
	}
	t.graph.gradients[t] = d
}

// gradientOrZeros is the gradient of t so far, which is zero if the loss does not depend on t.
func (t *Tensor) gradientOrZeros() *Tensor {
	if d, ok := t.graph.gradients[t]; ok {
		return d.Tensor
	}
	return t.graph.State(t.Type, t.Shape...)
}

// moveTo puts t's values in the given place. A temporary becomes an alias of it, and anything else is copied.
func (t *Tensor) moveTo(place *Tensor) {
	if s := t.storage; s.life == temporary && s.aliasOf == nil && s.size == t.Size() {
		s.aliasOf = place
		return
	}
	t.graph.record(&Elementwise{Func: Copy, A: t, Out: place})
}
