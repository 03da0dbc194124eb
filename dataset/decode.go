package dataset

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/graph"
)

// inParallel runs n jobs on all cores. Each worker has its own function, and so its own buffers. Calls of progress
// never overlap.
func inParallel(ctx context.Context, n int, progress func(done, total int), newWorker func() func(job int)) error {
	var next atomic.Int64
	var workers sync.WaitGroup
	var reporting sync.Mutex
	done := 0
	for range min(runtime.GOMAXPROCS(0), n) {
		workers.Go(func() {
			work := newWorker()
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				work(i)
				reporting.Lock()
				done++
				if progress != nil {
					progress(done, n)
				}
				reporting.Unlock()
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

// silence is the digest of a recording of zeros, which is not the same audio as any other.
const silence = 0

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A meter sums up a signal. Two checksums that the processor computes make a digest at the speed of memory.
type meter struct {
	samples int
	energy  float64
	crcs    [2]uint32
}

func (m *meter) add(signal []float32) {
	raw := graph.Cast[byte](signal)
	m.samples, m.energy = m.samples+len(signal), m.energy+float64(f32.SumOfSquares(signal))
	m.crcs = [2]uint32{crc32.Update(m.crcs[0], crc32.IEEETable, raw), crc32.Update(m.crcs[1], castagnoli, raw)}
}

func (m *meter) digest() uint64 {
	if m.energy == 0 {
		return silence
	}
	return uint64(m.crcs[0])<<32 | uint64(m.crcs[1])
}

// A Measurement describes a recording as it is stored, or says why it cannot be read.
type Measurement struct {
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	*Signal
}

// A Signal is what a recording holds.
type Signal struct {
	Rate     int     `json:"rate"`
	Channels int     `json:"channels"`
	Frames   int     `json:"frames"`
	RMS      float64 `json:"rms"` // of the mean of the channels, with full scale at 1

	digest uint64
}

func (s *Signal) seconds() float64 { return float64(s.Frames) / float64(s.Rate) }

// measureAll decodes recordings and keeps none of their samples. Rate 0 leaves them at their own.
func measureAll(ctx context.Context, paths []string, rate int, progress func(done, total int)) ([]Measurement, error) {
	measured := make([]Measurement, len(paths))
	return measured, inParallel(ctx, len(paths), progress, func() func(int) {
		block := make([]float32, 1<<14)
		return func(i int) {
			signal, err := measure(ctx, paths[i], rate, block)
			measured[i] = Measurement{Path: paths[i], Signal: signal}
			if err != nil {
				measured[i].Error = err.Error()
			}
		}
	})
}

func measure(ctx context.Context, path string, rate int, block []float32) (*Signal, error) {
	reader, err := audio.Open(path, rate)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var m meter
	for err == nil {
		var n int
		n, err = reader.Read(block)
		m.add(block[:n])
		err = cmp.Or(ctx.Err(), err)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if math.IsInf(m.energy, 0) {
		return nil, errors.New(path + ": damaged: its samples are far beyond full scale")
	}
	frames := float64(m.samples)
	return &Signal{
		Rate: int(math.Round(frames / reader.Duration())), Channels: reader.Channels(),
		Frames: m.samples, RMS: math.Sqrt(m.energy / frames), digest: m.digest(),
	}, nil
}

// take notes what was measured of the file.
func (f *file) take(m Measurement) {
	if m.Signal == nil {
		f.failure = errors.New(m.Error)
		return
	}
	f.duration, f.digest = m.seconds(), m.digest
}

func pathsOf(files []*file) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.path
	}
	return paths
}
