package graph

import "slices"

// Fuse notes that a backend computes op inside operations of the waves next to it, which spares a pass over a feature map.
// A fused [OperandGrad] does not store Out, and op's [Cost] counts towards the first of those operations. Fuse is false if
// op conflicts with another operation of their waves.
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

// Readers lists the operations that read from a tensor, in order.
func (p *Plan) Readers(t *Tensor) (readers []Op) {
	s, _ := t.locate()
	for _, r := range p.reads[s] {
		if r.tensor.Overlaps(t) && !slices.Contains(readers, r.op) {
			readers = append(readers, r.op)
		}
	}
	return readers
}

type read struct {
	op     Op
	tensor *Tensor
}

func readsOf(waves [][]Op) map[*storage][]read {
	all := map[*storage][]read{}
	for _, op := range slices.Concat(waves...) {
		reads, _ := Accesses(op)
		for _, t := range reads {
			s, _ := t.locate()
			all[s] = append(all[s], read{op, t})
		}
	}
	return all
}

// OnlyReadBy reports whether a result is of use to some operations alone. A backend that fuses them need not store it.
func (p *Plan) OnlyReadBy(t *Tensor, readers ...Op) bool {
	s, _ := t.locate()
	return !p.isolated && s.life == temporary && !slices.ContainsFunc(p.Readers(t), func(op Op) bool { return !slices.Contains(readers, op) })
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
func fusedAccesses(op Op, training bool) (early, late []*Tensor) {
	switch op := op.(type) {
	case *Conv:
		if !training && op.Expands() {
			late, _ = Accesses(op)
		} else if op.IsStem() {
			late = []*Tensor{op.In.Raw}
		}
	case *Materialize:
		if late, _ = Accesses(op); !training {
			early = []*Tensor{op.Out}
		}
	case *OperandGrad:
		_, early = op.BackwardEpilogue.Norm.tensors()
		late, _ = Accesses(op)
	}
	return early, late
}
