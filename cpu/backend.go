// Package cpu runs graphs on the processor, on all cores and with the widest vectors that it has.
//
// A convolution loads a tile of its input into the cache, transforming it once on the way, and multiplies from there
// through tables of offsets, so one product kernel serves every filter, both gradients, the GRU and the mel bands.
//
// Every operation is cut into tasks by its shapes alone, and partial sums are added in the order of their tasks, so
// the results do not depend on the number of threads. They do depend, in the last bits, on the instruction set.
package cpu

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/edsrzf/mmap-go"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// Backend implements [graph.Backend].
type Backend struct {
	threads int
	kernels *simd.Kernels
	// The products of dense convolutions. Half tensors are bfloat16 where these are.
	training, inference simd.Kind
}

// New returns a backend with GOMAXPROCS threads and the fastest instruction set, in [Float32]. The precision [Auto]
// is faster on some processors.
func New() *Backend { return Variants()[0] }

// Variants returns a backend for each instruction set that the processor has, fastest first.
func Variants() []*Backend {
	var variants []*Backend
	for _, kernels := range simd.Supported() {
		variants = append(variants, &Backend{threads: runtime.GOMAXPROCS(0), kernels: kernels})
	}
	return variants
}

// Name implements [graph.Backend].
func (b *Backend) Name() string {
	threads, precision := fmt.Sprint(b.threads, " threads"), ""
	if b.threads == 1 {
		threads = "1 thread"
	}
	if b.inference == simd.BFloat16Pairs {
		precision = ", bfloat16"
	} else if b.training != simd.Dense {
		precision = ", mixed precision"
	}
	return fmt.Sprintf("CPU (%s, %s%s)", threads, b.kernels.Name, precision)
}

// Compile implements [graph.Backend].
func (b *Backend) Compile(plan *graph.Plan) (graph.Executable, error) {
	e := &executable{plan: plan, threads: b.threads, kernels: b.kernels, written: true, products: b.inference}
	if plan.Trains() {
		e.products = b.training
	}
	if e.products == simd.Int16Pairs && hasRectifier(plan) {
		e.products = simd.Dense
	}
	if e.products != simd.Dense && plan.Trains() { // detection's scores would move as far as they do by all its integers
		e.kernels = e.kernels.Rough()
	}
	bytes := 0
	for _, block := range plan.Blocks {
		e.blocks = append(e.blocks, bytes)
		bytes += 4 * padded((block+3)/4)
	}
	tensors, err := e.allocate(bytes)
	if err != nil {
		return nil, err
	}
	e.tensors = tensors

	c, err := compile(e)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	common := c.persistent.most + c.shared.most
	scratch, err := e.allocate(4 * (common + b.threads*c.private.most))
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	floats := graph.Cast[float32](scratch)
	workers := make([]*worker, b.threads)
	for i := range workers {
		workers[i] = &worker{
			Unit:             simd.Unit{Kernels: e.kernels},
			persistentMemory: floats, sharedMemory: floats[c.persistent.most:], privateMemory: floats[common+i*c.private.most:],
		}
	}
	e.workers = newWorkerPool(workers, c.finished)
	return e, nil
}

var errClosed = errors.New("cpu: the program is closed")

type executable struct {
	plan     *graph.Plan
	threads  int
	kernels  *simd.Kernels
	products simd.Kind
	mappings []mmap.MMap
	tensors  []byte
	blocks   []int       // where each block starts in tensors
	written  bool        // the host has written since the last run, so weights must be packed again
	workers  *workerPool // nil once closed
}

func (e *executable) Input(t *graph.Tensor) []byte {
	block, offset := e.plan.Place(t)
	return e.tensors[e.blocks[block]+offset:][:e.plan.Bytes(t)]
}

func (e *executable) Run() error {
	if e.workers == nil {
		return errClosed
	}
	e.workers.run()
	e.written = false
	return nil
}

func (e *executable) Write(t *graph.Tensor, data []byte) error {
	if e.workers == nil {
		return errClosed
	}
	copy(e.Input(t), data)
	e.written = true
	return nil
}

func (e *executable) Read(t *graph.Tensor, data []byte) error {
	if e.workers == nil {
		return errClosed
	}
	copy(data, e.Input(t))
	return nil
}

func (e *executable) Close() (err error) {
	for _, mapping := range e.mappings {
		err = errors.Join(err, mapping.Unmap())
	}
	e.mappings, e.tensors, e.workers = nil, nil, nil
	return err
}
