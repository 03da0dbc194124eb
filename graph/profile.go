package graph

import "fmt"

// Peaks is the most that a device does in a second.
type Peaks struct {
	Bytes       float64 `json:"bytes_per_s"`
	MatrixFLOPs float64 `json:"matrix_flops_per_s"`
	OtherFLOPs  float64 `json:"other_flops_per_s"`
}

// Roofline is the seconds that a cost takes if nothing but the peaks hold it back.
func (p Peaks) Roofline(c Cost) float64 {
	return max(float64(c.Bytes)/p.Bytes, float64(c.MatrixFLOPs)/p.MatrixFLOPs, float64(c.OtherFLOPs)/p.OtherFLOPs)
}

// Profile is where the time of a run goes.
type Profile struct {
	Allocated int             `json:"-"` // bytes on the device: the plan's, and the kernels' scratch
	Peaks     Peaks           `json:"peaks"`
	Kernels   []KernelProfile `json:"kernels"` // the slowest first
}

// KernelProfile sums a kernel's launches in one run, and the [Cost] of the operations that they serve.
type KernelProfile struct {
	Name            string  `json:"name"`
	Launches        int     `json:"launches"`
	Seconds         float64 `json:"time_s"`
	Bytes           int     `json:"bytes"`
	FLOPs           int     `json:"flops"`
	RooflineSeconds float64 `json:"roofline_s"`
}

// Profile repeats the last run so many times, and gives each launch its median time. It returns nil if the backend
// launches no kernels.
func (p *Program) Profile(runs int) (*Profile, error) {
	if runs < 1 {
		return nil, fmt.Errorf("graph: a profile needs at least one run, not %d", runs)
	}
	if profiler, ok := p.executable.(interface{ Profile(int) (*Profile, error) }); ok {
		return profiler.Profile(runs)
	}
	return nil, nil
}
