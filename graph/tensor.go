package graph

import "slices"

// Type is the type of a tensor's elements.
type Type int

// The element types. Arithmetic is always done in float32.
const (
	Float32 Type = iota
	// Half is the type of activations: BFloat16 or Float32 in memory, as the backend chooses.
	Half
	BFloat16
	Int16
	Int32
)

// MaxRank is the most axes that a tensor has.
const MaxRank = 4

// Shape lists a tensor's axes, the last being contiguous. Feature maps are [clip, time, frequency, channel].
type Shape []int

// Size is the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Last is the length of the contiguous axis.
func (s Shape) Last() int { return s[len(s)-1] }

// Padded returns the shape with leading axes of length 1, up to [MaxRank].
func (s Shape) Padded() [MaxRank]int {
	padded := [MaxRank]int{1, 1, 1, 1}
	copy(padded[MaxRank-len(s):], s)
	return padded
}

// Strides returns the distance between elements along each axis of [Shape.Padded], 0 where it broadcasts.
func (s Shape) Strides() (strides [MaxRank]int) {
	padded, stride := s.Padded(), 1
	for axis, length := range slices.Backward(padded[:]) {
		if length > 1 {
			strides[axis] = stride
		}
		stride *= length
	}
	return strides
}

// with returns the shape with one axis changed.
func (s Shape) with(axis, length int) Shape {
	changed := slices.Clone(s)
	changed[axis] = length
	return changed
}

// Tensor is a dense buffer plus a pending transform, which its consumers apply as they load it (see [Operand]).
// The tensors inside an [Op] have nothing pending.
type Tensor struct {
	Shape Shape
	Type  Type

	graph        *Graph
	storage      *storage
	offset       int // elements
	pending      Transform
	requiresGrad bool // depends on a trainable parameter
}

type lifetime int

const (
	temporary lifetime = iota // from its one writer to its last reader, or to the end if it has none
	kept                      // from its writer to the end of the run
	input
	state
)

// storage is the memory behind a tensor and its views.
type storage struct {
	life    lifetime
	element Type
	size    int
	updated bool    // an operation recorded so far overwrites state
	aliasOf *Tensor // if set, the storage has no memory of its own, and uses this tensor's
}

// Size is the number of elements.
func (t *Tensor) Size() int { return t.Shape.Size() }

// Graph is the graph that the tensor belongs to.
func (t *Tensor) Graph() *Graph { return t.graph }

// Keep returns the tensor in a form that the host can read after a run.
func (t *Tensor) Keep() *Tensor {
	t = t.materialized()
	t.storage.life = max(t.storage.life, kept)
	return t
}

// Reshape views the same elements in another shape.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	require(Shape(shape).Size() == t.Size(), "cannot reshape %v to %v", t.Shape, shape)
	t = t.materialized()
	out := t.view(0, shape)
	out.setBackward(func(d gradient) { t.accumulate(d.Reshape(t.Shape...)) }, t)
	return out
}

// Detach returns the same values, through which no gradient flows.
func (t *Tensor) Detach() *Tensor {
	detached := *t
	detached.requiresGrad = false
	return &detached
}

// Overlaps reports whether two tensors share an element.
func (t *Tensor) Overlaps(other *Tensor) bool {
	a, i := t.locate()
	b, j := other.locate()
	return a == b && i < j+other.Size() && j < i+t.Size()
}

func (t *Tensor) view(offset int, shape Shape) *Tensor {
	return &Tensor{Shape: slices.Clone(shape), Type: t.Type, graph: t.graph, storage: t.storage, offset: t.offset + offset}
}

// locate returns the storage that owns the tensor's memory, and the offset in it.
func (t *Tensor) locate() (*storage, int) {
	if aliasOf := t.storage.aliasOf; aliasOf != nil {
		return aliasOf.storage, aliasOf.offset + t.offset
	}
	return t.storage, t.offset
}

// like allocates a temporary of the same type and shape.
func (t *Tensor) like() *Tensor { return t.graph.temporary(t.Type, t.Shape...) }
