// Package graph records a computation once, as a static list of operations with planned memory, for a backend to
// replay. It holds the tensors, the operations and their gradient rules, and knows no model and no device.
//
// Methods of [Tensor] record operations; nothing is computed until a [Program] runs. All that changes between runs
// is data in input tensors. A shape that does not fit is a programmer's mistake and panics.
package graph

import (
	"fmt"
	"slices"
)

// Op is one recorded operation. Backends switch on its concrete type.
type Op interface {
	// Tensors lists what the operation reads and writes. Optional tensors that are absent are nil.
	Tensors() (reads, writes []*Tensor)
}

// Graph is a computation being recorded.
type Graph struct {
	ops       []Op
	storages  []*storage
	constants map[*Tensor][]float32
	scalars   map[float32]*Tensor
	streams   uint32 // of random numbers, taken so far

	tape      []func()
	gradients map[*Tensor]gradient
	noGrad    bool
}

// New returns an empty graph.
func New() *Graph {
	return &Graph{constants: map[*Tensor][]float32{}, scalars: map[float32]*Tensor{}, gradients: map[*Tensor]gradient{}}
}

// Input declares a tensor that the host fills before every run, through [Fill].
func (g *Graph) Input(element Type, shape ...int) *Tensor {
	return g.allocate(input, element, shape)
}

// State declares a tensor that starts as zeros and keeps its values between runs.
func (g *Graph) State(element Type, shape ...int) *Tensor {
	return g.allocate(state, element, shape)
}

// Constant declares a tensor with fixed values.
func (g *Graph) Constant(element Type, values []float32, shape ...int) *Tensor {
	t := g.State(element, shape...)
	require(len(values) == t.Size(), "%d values for shape %v", len(values), shape)
	g.constants[t] = slices.Clone(values)
	return t
}

// Scalar returns a constant that broadcasts to any shape.
func (g *Graph) Scalar(value float32) *Tensor {
	if g.scalars[value] == nil {
		g.scalars[value] = g.Constant(Float32, []float32{value}, 1)
	}
	return g.scalars[value]
}

func (g *Graph) allocate(life lifetime, element Type, shape Shape) *Tensor {
	require(len(shape) >= 1 && len(shape) <= MaxRank && slices.Min(shape) > 0, "invalid shape %v", shape)
	s := &storage{life: life, element: element, size: shape.Size()}
	g.storages = append(g.storages, s)
	return &Tensor{Shape: slices.Clone(shape), Type: element, graph: g, storage: s}
}

func (g *Graph) temporary(element Type, shape ...int) *Tensor {
	return g.allocate(temporary, element, shape)
}

func (g *Graph) record(op Op) { g.ops = append(g.ops, op) }

func require(condition bool, format string, args ...any) {
	if !condition {
		panic("graph: " + fmt.Sprintf(format, args...))
	}
}
