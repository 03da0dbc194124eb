package graph

// Store is a set of named Float32 tensors in one flat buffer that lasts between runs: a network's parameters, or its
// running statistics. One buffer keeps the optimiser a single operation and a checkpoint a single copy.
type Store struct {
	flat      *Tensor
	entries   []Entry
	trainable bool
	sealed    bool
}

// Entry is one tensor of a [Store].
type Entry struct {
	Name   string
	Tensor *Tensor
	Offset int // of its first element in the flat buffer
}

// entryAlignment, in elements, lets kernels load parameters in whole sectors of 32 bytes. The gaps hold zeros.
const entryAlignment = 8

// NewStore returns an empty store. Gradients flow only to the tensors of a trainable one.
func (g *Graph) NewStore(trainable bool) *Store {
	s := &Store{flat: g.State(Float32, 1), trainable: trainable}
	s.flat.storage.size = 0
	return s
}

// Add declares a tensor.
func (s *Store) Add(name string, shape ...int) *Tensor {
	require(!s.sealed, "%s is added to a store whose flat buffer is already in use", name)
	offset := s.flat.storage.size
	t := s.flat.view(offset, shape)
	t.requiresGrad = s.trainable
	s.entries = append(s.entries, Entry{name, t, offset})
	s.flat.storage.size += roundUp(t.Size(), entryAlignment)
	return t
}

// Entries lists the tensors in the order of their declaration.
func (s *Store) Entries() []Entry { return s.entries }

// Flat returns the whole buffer. No tensor may be added afterwards.
func (s *Store) Flat() *Tensor {
	s.sealed = true
	s.flat.Shape[0] = s.flat.storage.size
	return s.flat
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
