// Package device opens a backend by name: the GPU, the CPU, or whichever of them suits the machine.
package device

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/usage"
)

// Name says where to compute.
type Name string

// The names.
const (
	// Auto is the GPU if there is one that can be used, and otherwise the CPU. In a job or a container that was
	// given a GPU it never takes the CPU, which would hold that GPU idle for days.
	Auto Name = "auto"
	CPU  Name = "cpu"
	// CUDA is the first visible NVIDIA GPU.
	CUDA Name = "cuda"
)

// Options choose a backend. They are the flags --device and --precision, and an empty one means "auto".
type Options struct {
	Device    Name
	Precision cpu.Precision
}

// Validate refuses options that no machine could meet.
func (o Options) Validate() error {
	switch {
	case !slices.Contains([]Name{"", Auto, CPU, CUDA}, o.Device):
		return fmt.Errorf("--device is auto, cpu or cuda, not %q", o.Device)
	case !slices.Contains([]cpu.Precision{"", cpu.Auto, cpu.BFloat16, cpu.Float32}, o.Precision):
		return fmt.Errorf("--precision is auto, bfloat16 or float32, not %q", o.Precision)
	case o.Device == CUDA && o.Precision == cpu.Float32:
		return errors.New("--precision float32 needs --device cpu: a GPU computes in bfloat16")
	}
	return nil
}

// Use opens the backend that the options name, runs work on it, and closes it. Unless they ask for the CPU, it tells log
// which device that is, and why if it is no GPU.
func Use(o Options, log io.Writer, work func(graph.Backend) error) error {
	backend, whyNotGPU, err := host{os.LookupEnv, os.DirFS("/"), cuda.Open}.open(o)
	if err != nil {
		return err
	}
	if gpu, ok := backend.(*cuda.Backend); ok {
		defer gpu.Close()
		fmt.Fprintf(log, "Device: %s\n", gpu.Name())
	} else if whyNotGPU != nil {
		fmt.Fprintf(log, "Device: %s, because %v\n", backend.Name(), whyNotGPU)
	}
	return work(backend)
}

// A host is the machine, container or job in which the process runs.
type host struct {
	lookupEnv func(name string) (string, bool)
	root      fs.FS
	openGPU   func() (*cuda.Backend, error)
}

// open also says why [Auto] took the CPU, if it did.
func (h host) open(o Options) (backend graph.Backend, whyNotGPU, err error) {
	if err := o.Validate(); err != nil {
		return nil, nil, usage.Wrap(err)
	}
	if o.Device != CPU {
		if o.Precision == cpu.Float32 {
			whyNotGPU = errors.New("a GPU does not compute in float32")
		} else if backend, whyNotGPU = h.openGPU(); whyNotGPU == nil {
			return backend, nil, nil
		}
		if o.Device == CUDA {
			return nil, nil, fmt.Errorf("cannot use --device cuda: %w", whyNotGPU)
		}
		if evidence := h.grantedGPU(); evidence != "" {
			return nil, nil, fmt.Errorf("this job or container was given a GPU (%s), but %w; --device cpu chooses the CPU", evidence, whyNotGPU)
		}
	}
	if backend, err = cpu.New().WithPrecision(cmp.Or(o.Precision, cpu.Auto)); err != nil {
		return nil, nil, fmt.Errorf("cannot use --precision %s: %w", o.Precision, err)
	}
	return backend, whyNotGPU, nil
}
