//go:build cuda

package cuda

import (
	"errors"
	"slices"

	"github.com/resct/resct-gpu/cuda/driver"
	"github.com/resct/resct-gpu/graph"
)

// As in kernels/launch.cuh.
const (
	threads       = 256
	warps         = threads / 32
	argumentBytes = 4096
)

// kernel mirrors one KERNEL line of a source file.
type kernel struct {
	family, name string
	threads      int
	resident     int  // blocks per multiprocessor that its registers allow
	largeShared  bool // may ask for more than 48 KiB
}

// job is one operation's work for one kernel.
type job struct {
	kernel         *kernel
	blocks, shared int
	arguments      []byte
	op             graph.Op // for the profile; set in an operation's first job alone, so that its cost counts once
}

// newJob takes a struct that mirrors the kernel's job field by field.
func newJob[Arguments any](k *kernel, arguments Arguments, blocks int32, sharedBytes int) job {
	return job{kernel: k, blocks: int(blocks), shared: sharedBytes, arguments: graph.Cast[byte]([]Arguments{arguments})}
}

// launch is some independent jobs for the same kernel.
type launch []job

// share packs independent jobs into as few launches as their kernels' arguments allow.
func share(jobs []job) []launch {
	var launches []launch
	for _, j := range jobs {
		i := slices.IndexFunc(launches, func(l launch) bool { return l[0].kernel == j.kernel && len(l) < l.capacity() })
		if i < 0 {
			i, launches = len(launches), append(launches, nil)
		}
		launches[i] = append(launches[i], j)
	}
	return launches
}

func (l launch) capacity() int { return argumentBytes / len(l[0].arguments) }

func (b *Backend) start(l launch, stream *driver.Stream) error {
	f, err := b.function(l[0].kernel)
	if err != nil {
		return err
	}
	size := len(l[0].arguments)
	arguments, blocks, shared := make([]byte, l.capacity()*size), 0, 0
	for i, j := range l {
		copy(arguments[i*size:], j.arguments)
		blocks, shared = blocks+j.blocks, max(shared, j.shared)
	}
	return stream.Launch(f, [3]int{blocks, 1, 1}, l[0].kernel.threads, shared, arguments)
}

// capture records waves of jobs as a graph. A wave's first launch and its others are parallel branches.
func (e *executable) capture(waves [][]job) *driver.Graph {
	for _, j := range slices.Concat(waves...) { // loading a kernel allocates, which a capture does not allow
		e.try(func() error {
			_, err := e.backend.function(j.kernel)
			return err
		})
	}
	branch := acquire(e, driver.NewStream, (*driver.Stream).Close)
	fork := acquire(e, driver.NewEvent, (*driver.Event).Close)
	join := acquire(e, driver.NewEvent, (*driver.Event).Close)

	recordWave := func(launches []launch) error {
		first, others := launches[0], launches[1:]
		if len(others) == 0 {
			return e.backend.start(first, e.stream)
		}
		err := errors.Join(e.stream.Record(fork), branch.Wait(fork), e.backend.start(first, e.stream))
		for _, l := range others {
			err = errors.Join(err, e.backend.start(l, branch))
		}
		return errors.Join(err, branch.Record(join), e.stream.Wait(join))
	}
	return acquire(e, func() (*driver.Graph, error) {
		return e.stream.Capture(func() error {
			for _, wave := range waves {
				if err := recordWave(share(wave)); err != nil {
					return err
				}
			}
			return nil
		})
	}, (*driver.Graph).Close)
}
