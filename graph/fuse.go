package graph

import "slices"

// Fuse notes that a backend computes op, a [Materialize] or an [OperandGrad], inside operations of the waves next to it,
// which spares a pass over a feature map. A fused OperandGrad does not store Out, and op's [Cost] counts towards the
// first of those operations. Fuse is false if op conflicts with another operation of their waves.
func (p *Plan) Fuse(op Op, into ...Op) bool {
	for _, wave := range p.Waves {
		isTarget := func(other Op) bool { return slices.Contains(into, other) }
		if slices.ContainsFunc(wave, isTarget) && slices.ContainsFunc(wave, func(other Op) bool { return !isTarget(other) && conflict(other, op) }) {
			return false
		}
	}
	p.fusedInto[op] = into[0]
	return true
}

// Fused reports whether [Plan.Fuse] has moved an operation into others.
func (p *Plan) Fused(op Op) bool { return p.fusedInto[op] != nil }

// OnlyReadBy reports whether a result is of use to one operation alone. A backend that fuses the two need not store it.
func (p *Plan) OnlyReadBy(t *Tensor, reader Op) bool {
	if s, _ := t.locate(); p.isolated || s.life != temporary {
		return false
	}
	return !p.hasOp(func(op Op) bool {
		reads, _ := Accesses(op)
		return op != reader && slices.ContainsFunc(reads, t.Overlaps)
	})
}

// conflict reports whether one of two operations writes what the other uses.
func conflict(a, b Op) bool {
	readsOfA, writesOfA := Accesses(a)
	readsOfB, writesOfB := Accesses(b)
	return overlap(writesOfA, append(readsOfB, writesOfB...)) || overlap(readsOfA, writesOfB)
}

func overlap(a, b []*Tensor) bool {
	return slices.ContainsFunc(a, func(t *Tensor) bool { return slices.ContainsFunc(b, t.Overlaps) })
}

// fusedAccesses returns what an operation, if it is fused, may write a wave early and read a wave late. The plan keeps
// their memory for that long.
func fusedAccesses(op Op) (early, late []*Tensor) {
	switch op := op.(type) {
	case *Conv:
		if op.IsStem() {
			late = []*Tensor{op.In.Raw}
		}
	case *Materialize:
		late, _ = Accesses(op)
	case *OperandGrad:
		_, early = op.BackwardEpilogue.Norm.tensors()
		late, _ = Accesses(op)
	}
	return early, late
}
