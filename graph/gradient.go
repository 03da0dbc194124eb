package graph

import "slices"

// gradient is the derivative of the loss by a tensor's value, that is, after the tensor's pending transform.
type gradient struct {
	*Tensor
	// unwind belongs to the operation that wrote the gradient, if that can carry it on through the transform.
	unwind *BackwardEpilogue
}

// WithoutGradient records a part of the computation through which no gradient flows.
func (g *Graph) WithoutGradient(record func()) {
	defer func(was bool) { g.untracked = was }(g.untracked)
	g.untracked = true
	record()
}

// Gradient records the backward pass from a scalar. The result is laid out as parameters.Flat(). A graph has at most
// one backward pass.
func (g *Graph) Gradient(loss *Tensor, parameters *Store) *Tensor {
	require(loss.Size() == 1 && loss.tracked, "the loss must be a scalar that depends on a parameter")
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

// tracks reports whether a gradient will flow back to any of the tensors from what is recorded now.
func (g *Graph) tracks(tensors ...*Tensor) bool {
	return !g.untracked && slices.ContainsFunc(tensors, func(t *Tensor) bool { return t.tracked })
}

// derive gives t the rule that passes its gradient on to its sources.
func (t *Tensor) derive(rule func(d gradient), sources ...*Tensor) {
	g := t.graph
	if !g.tracks(sources...) {
		return
	}
	t.tracked = true
	g.tape = append(g.tape, func() {
		if d, ok := g.gradients[t]; ok {
			rule(d)
		}
	})
}

// accumulate adds d to the gradient of t, summing over the axes along which t was broadcast.
func (t *Tensor) accumulate(d *Tensor) {
	if t.tracked {
		t.accumulateUnwinding(gradient{Tensor: d.sumTo(t.Shape, t.Type)})
	}
}

func (t *Tensor) accumulateUnwinding(d gradient) {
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

// moveTo makes the writer of t write to the given place instead, or copies t there if it cannot.
func (t *Tensor) moveTo(place *Tensor) {
	if s := t.storage; s.life == temporary && s.home == nil && s.size == t.Size() {
		s.home = place
		return
	}
	t.graph.record(&Elementwise{Func: Copy, A: t, Out: place})
}
