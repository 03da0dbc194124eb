package graph

// Ops lists the operations in the order of their recording, for translating a graph into another language.
func (g *Graph) Ops() []Op { return g.ops }

// Constants returns the values of the tensors that were declared with them.
func (g *Graph) Constants() map[*Tensor][]float32 { return g.constants }

// An Identity is equal for tensors that view the same elements, in whatever shape.
type Identity struct {
	storage      *storage
	offset, size int
}

// Identity tells which elements the tensor views.
func (t *Tensor) Identity() Identity {
	s, offset := t.locate()
	return Identity{s, offset, t.Size()}
}
