package nn

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/graph"
)

// State holds float32 tensors on the host by name, like a PyTorch state_dict.
type State map[string]*tensor.Dense

func (s State) set(name string, shape graph.Shape, values []float32) {
	s[name] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
}

// Values returns the elements of a tensor.
func (s State) Values(name string) []float32 { return s[name].Materialize().(*tensor.Dense).Float32s() }

// Check reports that a tensor is missing, misshapen or not finite.
func (s State) Check(name string, shape graph.Shape) error {
	switch t := s[name]; {
	case t == nil:
		return fmt.Errorf("the tensor %s is missing", name)
	case t.Dtype() != tensor.Float32 || !slices.Equal([]int(t.Shape()), shape):
		return fmt.Errorf("the tensor %s is %v %v, not float32 %v", name, t.Dtype(), []int(t.Shape()), shape)
	case !Finite(s.Values(name)):
		return fmt.Errorf("the tensor %s holds NaN or infinity", name)
	}
	return nil
}

// Buffer is a flat tensor that is laid out as a store: the store's own, or one such as its gradient.
type Buffer struct {
	Prefix string // comes before the names of the store
	Layout *graph.Store
	Flat   Tensor
}

// Buffers move between a program and a [State] in one copy each.
type Buffers []Buffer

// Under returns the buffers with a prefix before their names.
func (buffers Buffers) Under(prefix string) Buffers {
	buffers = slices.Clone(buffers)
	for i := range buffers {
		buffers[i].Prefix = prefix + buffers[i].Prefix
	}
	return buffers
}

// Shapes yields each tensor's name and shape, in the order of declaration.
func (buffers Buffers) Shapes() iter.Seq2[string, graph.Shape] {
	return func(yield func(string, graph.Shape) bool) {
		for _, b := range buffers {
			for _, entry := range b.Layout.Entries() {
				if !yield(b.Prefix+entry.Name, entry.Tensor.Shape) {
					return
				}
			}
		}
	}
}

// Check reports a tensor of the state that is missing, unexpected, misshapen or not finite.
func (buffers Buffers) Check(state State) error {
	unexpected := maps.Clone(state)
	for name, shape := range buffers.Shapes() {
		if err := state.Check(name, shape); err != nil {
			return err
		}
		delete(unexpected, name)
	}
	if len(unexpected) > 0 {
		return fmt.Errorf("the tensor %.80q is no part of the network", slices.Min(slices.Collect(maps.Keys(unexpected))))
	}
	return nil
}

// Finite reports whether there is no NaN or infinity among the values.
func Finite(values []float32) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
}

// Write checks the state and copies it to the program.
func (buffers Buffers) Write(p *graph.Program, state State) error {
	if err := buffers.Check(state); err != nil {
		return err
	}
	for _, b := range buffers {
		flat := make([]float32, b.Flat.Size())
		for _, entry := range b.Layout.Entries() {
			copy(flat[entry.Offset:], state.Values(b.Prefix+entry.Name))
		}
		if err := p.Write(b.Flat, flat); err != nil {
			return err
		}
	}
	return nil
}

// Read copies the buffers from the program.
func (buffers Buffers) Read(p *graph.Program) (State, error) {
	state := State{}
	for _, b := range buffers {
		flat, err := p.Read(b.Flat)
		if err != nil {
			return nil, err
		}
		for _, entry := range b.Layout.Entries() {
			state.set(b.Prefix+entry.Name, entry.Tensor.Shape, flat[entry.Offset:][:entry.Tensor.Size()])
		}
	}
	return state, nil
}
