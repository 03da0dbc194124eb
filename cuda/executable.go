//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"slices"

	"github.com/resct/resct-gpu/cuda/driver"
	"github.com/resct/resct-gpu/graph"
)

// executable is a plan's memory and its captured graph.
type executable struct {
	backend *Backend
	plan    *graph.Plan
	blocks  []driver.Pointer
	stream  *driver.Stream
	waves   [][]job
	graph   *driver.Graph
	inputs  *uploader

	afterWrite []job // prepare the state that no run changes
	prepared   bool

	releases []func() error
	bytes    int
	// err is the first failure while the executable is built. Later calls do nothing, which keeps error checks out of
	// the code that describes launches.
	err error
}

// Compile implements [graph.Backend].
func (b *Backend) Compile(plan *graph.Plan) (graph.Executable, error) {
	e := &executable{backend: b, plan: plan}
	err := b.device.Do(func() error {
		e.build()
		return e.err
	})
	if err == nil {
		return e, nil
	}
	_ = e.Close()
	if info, _ := b.Describe(); errors.Is(err, driver.ErrOutOfMemory) {
		return nil, fmt.Errorf("%w: at least %.1f GiB is needed and %s has %.1f GiB free",
			graph.ErrOutOfMemory, gibibytes(max(e.bytes, plan.TotalBytes())), info.Name, gibibytes(info.FreeBytes))
	}
	return nil, err
}

func gibibytes(bytes int) float64 { return float64(bytes) / (1 << 30) }

func (e *executable) build() {
	e.stream = acquire(e, driver.NewStream, (*driver.Stream).Close)
	for _, bytes := range e.plan.Blocks {
		e.blocks = append(e.blocks, e.allocate(bytes))
	}
	for _, t := range e.plan.State {
		e.try(func() error { return e.stream.Zero(e.address(t), e.plan.Bytes(t)) })
	}
	e.inputs = newUploader(e)
	if e.err == nil {
		e.waves = lower(e)
		e.graph = e.capture(e.waves)
	}
}

func (e *executable) try(call func() error) {
	if e.err == nil {
		e.err = call()
	}
}

// acquire creates a resource that lasts until the executable is closed.
func acquire[T any](e *executable, create func() (T, error), release func(T) error) (resource T) {
	if e.err != nil {
		return resource
	}
	if resource, e.err = create(); e.err == nil {
		e.releases = append(e.releases, func() error { return release(resource) })
	}
	return resource
}

func (e *executable) allocate(bytes int) driver.Pointer {
	e.bytes += bytes
	return acquire(e, func() (driver.Pointer, error) { return driver.Alloc(bytes) }, driver.Free)
}

// address is null for an absent tensor.
func (e *executable) address(t *graph.Tensor) driver.Pointer {
	if t == nil {
		return 0
	}
	block, offset := e.plan.Place(t)
	return e.blocks[block] + driver.Pointer(offset)
}

// Input implements [graph.Executable].
func (e *executable) Input(t *graph.Tensor) []byte { return e.inputs.next(e.address(t)) }

// Send implements [graph.Program.Send].
func (e *executable) Send() error { return e.backend.device.Do(e.inputs.send) }

// Run implements [graph.Executable].
func (e *executable) Run() error {
	return e.backend.device.Do(func() error {
		if err := errors.Join(e.prepare(), e.inputs.place(e.stream)); err != nil {
			return err
		}
		if err := e.graph.Launch(e.stream); err != nil {
			return err
		}
		return e.inputs.turn()
	})
}

func (e *executable) prepare() error {
	if e.prepared {
		return nil
	}
	for _, l := range share(e.afterWrite) {
		if err := e.backend.start(l, e.stream); err != nil {
			return err
		}
	}
	e.prepared = true
	return nil
}

// Write implements [graph.Executable].
func (e *executable) Write(t *graph.Tensor, data []byte) error {
	e.prepared = false
	return e.backend.device.Do(func() error { return e.stream.Write(e.address(t), data) })
}

// Read implements [graph.Executable].
func (e *executable) Read(t *graph.Tensor, data []byte) error {
	return e.backend.device.Do(func() error { return e.stream.Read(data, e.address(t)) })
}

// Close implements [graph.Executable].
func (e *executable) Close() error {
	return e.backend.device.Do(func() (err error) {
		if e.stream != nil {
			err = e.stream.Synchronize()
		}
		for _, release := range slices.Backward(e.releases) {
			err = errors.Join(err, release())
		}
		e.releases, e.stream = nil, nil
		return err
	})
}
