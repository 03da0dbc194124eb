package graph

import "slices"

// Fuse lets a backend do a [Materialize] or an [OperandGrad] within the operations next to it, and so spare a pass over a
// feature map. For that, the plan keeps the guest's inputs in memory through the following wave, and gives the results
// of its normalisation their memory a wave early. An absorbed OperandGrad does not store Out.
//
// The first host is charged with the guest's [Cost]. Fuse is false if the guest cannot move into the hosts' waves.
func (p *Plan) Fuse(guest Op, hosts ...Op) bool {
	for _, wave := range p.Waves {
		visited := slices.ContainsFunc(hosts, func(host Op) bool { return slices.Contains(wave, host) })
		if visited && slices.ContainsFunc(wave, func(op Op) bool { return !slices.Contains(hosts, op) && conflict(op, guest) }) {
			return false
		}
	}
	p.hosts[guest] = hosts[0]
	return true
}

// Fused reports whether an operation is the guest of a [Plan.Fuse].
func (p *Plan) Fused(op Op) bool { return p.hosts[op] != nil }

// conflict reports whether one of two operations writes what the other uses.
func conflict(a, b Op) bool {
	readsOfA, writesOfA := Accesses(a)
	readsOfB, writesOfB := Accesses(b)
	return overlap(writesOfA, append(readsOfB, writesOfB...)) || overlap(readsOfA, writesOfB)
}

func overlap(a, b []*Tensor) bool {
	return slices.ContainsFunc(a, func(t *Tensor) bool { return slices.ContainsFunc(b, t.Overlaps) })
}

// leeway returns what an absorbed operation may write a wave early, and what it may read a wave late.
func leeway(op Op) (early, late []*Tensor) {
	switch op := op.(type) {
	case *Materialize:
		late, _ = Accesses(op)
	case *OperandGrad:
		_, early = op.BackwardEpilogue.Norm.tensors()
		late, _ = Accesses(op)
	}
	return early, late
}
