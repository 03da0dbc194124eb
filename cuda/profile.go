//go:build cuda

package cuda

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/cuda/driver"
	"github.com/resct/resct-gpu/graph"
)

// Profile serves [graph.Program.Profile].
func (e *executable) Profile(runs int) (*graph.Profile, error) {
	var launches []launch
	for _, wave := range e.waves {
		launches = append(launches, share(wave)...)
	}
	profile := &graph.Profile{Allocated: e.bytes}
	var seconds []float64
	err := e.backend.device.Do(func() (err error) {
		if profile.Peaks, err = peaks(e.backend.device); err != nil {
			return err
		}
		if err = e.prepare(); err == nil {
			seconds, err = e.medianSeconds(launches, runs)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	for i, l := range launches {
		row := rowOf(profile, l[0].kernel)
		row.Launches++
		row.Seconds += seconds[i]
		for _, j := range l {
			if j.op != nil {
				cost := e.plan.Cost(j.op)
				row.Bytes += cost.Bytes
				row.FLOPs += cost.MatrixFLOPs + cost.OtherFLOPs
				row.RooflineSeconds += profile.Peaks.Roofline(cost)
			}
		}
	}
	slices.SortStableFunc(profile.Kernels, func(a, b graph.KernelProfile) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return profile, nil
}

func rowOf(p *graph.Profile, k *kernel) *graph.KernelProfile {
	i := slices.IndexFunc(p.Kernels, func(row graph.KernelProfile) bool { return row.Name == k.name })
	if i < 0 {
		i, p.Kernels = len(p.Kernels), append(p.Kernels, graph.KernelProfile{Name: k.name})
	}
	return &p.Kernels[i]
}

// medianSeconds times launches one after another, outside the graph, with an event after each. It queues all runs
// before it waits, so that after the first the GPU is not waiting for the host.
func (e *executable) medianSeconds(launches []launch, runs int) ([]float64, error) {
	scope := &executable{backend: e.backend, stream: e.stream} // owns the events alone
	marks := make([]*driver.Event, 1+runs*len(launches))
	for i := range marks {
		marks[i] = acquire(scope, driver.NewTimingEvent, (*driver.Event).Close)
	}
	scope.try(func() error { return e.stream.Record(marks[0]) })
	for i, l := range slices.Repeat(launches, runs) {
		scope.try(func() error { return errors.Join(e.backend.start(l, e.stream), e.stream.Record(marks[i+1])) })
	}
	scope.try(e.stream.Synchronize)

	medians, times := make([]float64, len(launches)), make([]float64, runs)
	for i := range launches {
		for run := range times {
			before := run*len(launches) + i
			scope.try(func() (err error) {
				times[run], err = marks[before+1].SecondsSince(marks[before])
				return err
			})
		}
		slices.Sort(times)
		medians[i] = times[runs/2]
	}
	return medians, errors.Join(scope.err, scope.Close())
}

func peaks(d *driver.Device) (graph.Peaks, error) {
	hertz, bytes, err := d.Speeds()
	matrix, other := flopsPerCycle(d)
	cycles := hertz * float64(d.Multiprocessors)
	return graph.Peaks{Bytes: bytes, MatrixFLOPs: matrix * cycles, OtherFLOPs: other * cycles}, err
}

// flopsPerCycle is what no attribute tells: a multiprocessor's dense bfloat16 products with float32 sums, and its
// float32 arithmetic.
func flopsPerCycle(d *driver.Device) (matrix, other float64) {
	switch {
	case d.Major == 8 && d.Minor == 0:
		return 2048, 128
	case d.Major == 9:
		return 4096, 256
	case d.Major == 10:
		return 8192, 256
	case strings.Contains(d.Name, "GeForce"): // which sums in float32 at half the rate
		return 512, 256
	default:
		return 1024, 256
	}
}
