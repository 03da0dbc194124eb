package dataset

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/fingerprint"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/parallel"
)

// silence is the digest of any recording of zeros. Silent recordings do not count as copies of each other.
const silence = 0

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A meter accumulates a signal's length, energy and digest. The digest is two CRCs, which the processor computes
// as fast as it reads memory.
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

// A Signal is the format, length and level of a recording.
type Signal struct {
	Rate     int     `json:"rate"`
	Channels int     `json:"channels"`
	Frames   int     `json:"frames"`
	RMS      float64 `json:"rms"` // of the mean of the channels, with full scale at 1

	digest   uint64
	warnings []string
}

// measureAll decodes each path once, at its own rate, keeps none of the samples, and sets the files' lengths or failures.
// listen, if set, is given each file's sketch, which is valid only during that call.
func measureAll(ctx context.Context, files []*file, listen func(*file, *fingerprint.Sketch), progress func(done, total int)) ([]Measurement, error) {
	byPath := map[string][]*file{}
	for _, f := range files {
		byPath[f.path] = append(byPath[f.path], f)
	}
	delete(byPath, "") // recordings that only a table names
	paths, measured := slices.Sorted(maps.Keys(byPath)), make([]Measurement, len(byPath))
	return measured, parallel.For(ctx, len(paths), progress, func(i int) error {
		var sketch *fingerprint.Sketch
		if listen != nil {
			sketch = sketches.Get().(*fingerprint.Sketch)
			defer sketches.Put(sketch)
		}
		signal, err := measure(ctx, paths[i], sketch)
		measured[i] = Measurement{Path: paths[i], Signal: signal}
		for _, f := range byPath[paths[i]] {
			if err != nil {
				f.failure, measured[i].Error = err, causeOf(err, f.path)
				continue
			}
			f.duration, f.digest, f.warnings = float64(signal.Frames)/float64(signal.Rate), signal.digest, signal.warnings
			if listen != nil {
				listen(f, sketch)
			}
		}
		return nil
	})
}

var sketches = sync.Pool{New: func() any { return new(fingerprint.Sketch) }}

type block = [1 << 14]float32

var blocks = sync.Pool{New: func() any { return new(block) }}

func (o Options) open(path string) (*audio.Reader, error) {
	reader, err := audio.Open(path, o.Rate)
	if err != nil {
		return nil, err
	}
	if err := reader.Select(o.Channel); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

func measure(ctx context.Context, path string, sketch *fingerprint.Sketch) (*Signal, error) {
	reader, err := audio.Open(path, 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	buffer := blocks.Get().(*block)
	defer blocks.Put(buffer)
	if sketch != nil {
		sketch.Reset(reader.Rate())
		reader.KeepChannels()
	}
	var m meter
	for err == nil {
		var n int
		n, err = reader.Read(buffer[:])
		if m.add(buffer[:n]); sketch != nil && n > 0 {
			reader.Mend(buffer[:n], m.samples-n)
			sketch.Add(buffer[:n])
		}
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
		Rate: reader.Rate(), Channels: reader.Channels(),
		Frames: m.samples, RMS: math.Sqrt(m.energy / frames), digest: m.digest(), warnings: reader.Warnings(),
	}, nil
}
