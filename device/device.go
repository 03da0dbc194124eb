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

// A Device is an open backend.
type Device struct {
	Backend graph.Backend
	// GPU is the same backend if it is a GPU, and otherwise nil.
	GPU *cuda.Backend
	// WhyNotGPU says why [Auto] took the CPU, if it did.
	WhyNotGPU error
}

// Open returns the backend that the options name.
func Open(o Options) (*Device, error) {
	return host{os.LookupEnv, os.DirFS("/"), cuda.Open}.open(o)
}

// A host is the machine, container or job in which the process runs.
type host struct {
	lookupEnv func(name string) (string, bool)
	root      fs.FS
	openGPU   func() (*cuda.Backend, error)
}

func (h host) open(o Options) (*Device, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if o.Device == CPU {
		return openCPU(o.Precision, nil)
	}
	whyNotGPU := errors.New("a GPU does not compute in float32")
	if o.Precision != cpu.Float32 {
		gpu, err := h.openGPU()
		if err == nil {
			return &Device{Backend: gpu, GPU: gpu}, nil
		}
		whyNotGPU = err
	}
	if o.Device == CUDA {
		return nil, fmt.Errorf("cannot use --device cuda: %w", whyNotGPU)
	}
	if evidence := h.grantedGPU(); evidence != "" {
		return nil, fmt.Errorf("this job or container was given a GPU (%s), but %w; --device cpu chooses the CPU", evidence, whyNotGPU)
	}
	return openCPU(o.Precision, whyNotGPU)
}

// Use runs work on the device that the options name. Unless they ask for the CPU, it tells log which device that is.
func Use(o Options, log io.Writer, work func(*Device) error) error {
	if err := o.Validate(); err != nil {
		return usage.Wrap(err)
	}
	d, err := Open(o)
	if err != nil {
		return err
	}
	defer d.Close()
	if o.Device != CPU {
		fmt.Fprintf(log, "Device: %s\n", d)
	}
	return work(d)
}

func openCPU(precision cpu.Precision, whyNotGPU error) (*Device, error) {
	backend, err := cpu.New().WithPrecision(cmp.Or(precision, cpu.Auto))
	if err != nil {
		return nil, fmt.Errorf("cannot use --precision %s: %w", precision, err)
	}
	return &Device{Backend: backend, WhyNotGPU: whyNotGPU}, nil
}

// String names the device and, if [Auto] took the CPU, says why.
func (d *Device) String() string {
	if d.WhyNotGPU != nil {
		return fmt.Sprintf("%s, because %v", d.Backend.Name(), d.WhyNotGPU)
	}
	return d.Backend.Name()
}

// Close releases the device. Close its programs first.
func (d *Device) Close() error {
	if d.GPU == nil {
		return nil
	}
	return d.GPU.Close()
}
