package graph

import "slices"

// Before returns the part of the graph that computes some kept tensors. It can be loaded and run on its own. It has
// all the inputs and state of the whole, with values of its own.
func (g *Graph) Before(results ...*Tensor) *Graph {
	return g.with(g.needed(storagesOf(results), nil))
}

// Without returns the rest of the graph, in the same way. It keeps those of a part's operations that the rest needs too.
func (g *Graph) Without(part *Graph) *Graph {
	rest := map[Op]bool{}
	for _, op := range g.ops {
		rest[op] = !slices.Contains(part.ops, op)
	}
	return g.with(g.needed(map[*storage]bool{}, rest))
}

// needed lists the given operations, and all that they or the wanted storages depend on.
func (g *Graph) needed(wanted map[*storage]bool, given map[Op]bool) (ops []Op) {
	for _, op := range slices.Backward(g.ops) {
		reads, writes := Accesses(op)
		if given[op] || slices.ContainsFunc(writes, func(t *Tensor) bool { return wanted[t.owner()] }) {
			ops = append(ops, op)
			for _, t := range reads {
				wanted[t.owner()] = true
			}
		}
	}
	slices.Reverse(ops)
	return ops
}

// with gives no memory to the results of the other operations.
func (g *Graph) with(ops []Op) *Graph {
	var touched []*Tensor
	for _, op := range ops {
		reads, writes := Accesses(op)
		touched = append(append(touched, reads...), writes...)
	}
	part, used := *g, storagesOf(touched)
	part.ops = ops
	part.storages = slices.DeleteFunc(slices.Clone(g.storages), func(s *storage) bool { return s.life < input && !used[s] })
	return &part
}

func storagesOf(tensors []*Tensor) map[*storage]bool {
	storages := map[*storage]bool{}
	for _, t := range tensors {
		storages[t.owner()] = true
	}
	return storages
}

func (t *Tensor) owner() *storage {
	s, _ := t.locate()
	return s
}
