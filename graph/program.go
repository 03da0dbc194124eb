package graph

import (
	"errors"
	"fmt"
)

// ErrOutOfMemory is wrapped by the error of a backend that has no room for a plan.
var ErrOutOfMemory = errors.New("not enough memory")

// Backend runs plans on one device.
type Backend interface {
	// Name describes the device to a user.
	Name() string
	// Half is the type in which the backend stores Half tensors: BFloat16 or Float32.
	Half() Type
	// Compile allocates the plan's memory and prepares its operations.
	Compile(plan *Plan) (Executable, error)
}

// Inference is how a backend runs a graph that trains nothing.
type Inference struct {
	// Half replaces [Backend.Half].
	Half Type
	// Products is the type to which a convolution may round its operands: Half, or Int16 with a scale.
	Products Type
	// Batches lists the batch sizes for which detection should compile a program, ascending.
	Batches []int
}

// InferenceOn returns the result of a backend's method Inference. Without one, a backend keeps the types that it trains
// in and gets large batches, which suits a GPU.
func InferenceOn(backend Backend) Inference {
	if b, ok := backend.(interface{ Inference() Inference }); ok {
		return b.Inference()
	}
	return Inference{backend.Half(), backend.Half(), []int{1, 8, 64}}
}

// Executable is a compiled plan. It is not safe for concurrent use.
type Executable interface {
	// Input returns host memory for the next run's values of an input tensor. Its earlier contents are undefined.
	Input(t *Tensor) []byte
	// Run starts one run. It may return before the run ends.
	Run() error
	// Write replaces a tensor's bytes, after the runs started so far. It does not keep data.
	Write(t *Tensor, data []byte) error
	// Read waits for the runs started so far and copies a tensor's bytes.
	Read(t *Tensor, data []byte) error
	// Close frees the memory.
	Close() error
}

// Program is a graph loaded on a backend. It is not safe for concurrent use.
type Program struct {
	Plan       *Plan
	executable Executable
}

// Load plans the graph, with tensors sharing memory where their lives allow, and compiles it.
func (g *Graph) Load(backend Backend) (*Program, error) { return g.load(backend, false) }

// LoadIsolated is [Graph.Load] for tests: each tensor has an allocation of its own, so that overruns show and every
// tensor can be read after a run.
func (g *Graph) LoadIsolated(backend Backend) (*Program, error) { return g.load(backend, true) }

func (g *Graph) load(backend Backend, isolate bool) (*Program, error) {
	half := InferenceOn(backend).Half
	if trains(g.ops) {
		half = backend.Half()
	}
	plan := g.plan(half, isolate)
	executable, err := backend.Compile(plan)
	if err != nil {
		return nil, err
	}
	p := &Program{plan, executable}
	for t, values := range g.constants {
		if err := p.Write(t, values); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// Fill returns the memory of an input tensor for the next run, as elements or records of type T. The caller sets all
// of it, for every input, before every run.
func Fill[T any](p *Program, t *Tensor) []T {
	require(t.storage.life == input && t.Size() == t.storage.size, "only a whole input tensor can be filled")
	return Cast[T](p.executable.Input(t))
}

// Set fills an input tensor from float32 values, whatever its type.
func (p *Program) Set(t *Tensor, values []float32) {
	require(len(values) == t.Size(), "%d values for shape %v", len(values), t.Shape)
	copy(Fill[byte](p, t), encode(values, p.Plan.stored(t.Type)))
}

// Run starts one run. It may return before the run ends; [Program.Read] waits.
func (p *Program) Run() error { return p.executable.Run() }

// Send starts copying the filled inputs to the device, so that the copy overlaps the previous run. It is optional.
func (p *Program) Send() error {
	if remote, ok := p.executable.(interface{ Send() error }); ok {
		return remote.Send()
	}
	return nil
}

// Write replaces the values of a tensor that lasts between runs.
func (p *Program) Write(t *Tensor, values []float32) error {
	if len(values) != t.Size() {
		return fmt.Errorf("graph: %d values for shape %v", len(values), t.Shape)
	}
	return p.executable.Write(t, encode(values, p.Plan.stored(t.Type)))
}

// Read returns the values of a tensor that is kept or lasts between runs, once the runs started so far have ended.
func (p *Program) Read(t *Tensor) ([]float32, error) {
	data := make([]byte, p.Plan.Bytes(t))
	if err := p.executable.Read(t, data); err != nil {
		return nil, err
	}
	return decode(data, p.Plan.stored(t.Type)), nil
}

// Close frees the program's memory.
func (p *Program) Close() error { return p.executable.Close() }
