// Package fingerprint recognises a recording by its sound: under another name, gain, sample format, rate or codec, and
// trimmed or cut into pieces.
//
// As in Haitsma and Kalker, "A Highly Robust Audio Fingerprinting System" (2002), a frame gives bits that say whether
// ratios of band energies rise or fall. A [Print] keeps four bits a frame. A [Sketch], which is made from the audio that is
// looked up, tries every alignment, and knows which of its bits are too clear for a codec to flip.
//
// Models store prints, so a change to the bits needs a new key in the model file.
package fingerprint

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/internal/rank"
)

const (
	bands         = 4   // octaves around 1,500, 750, 375 and 190 Hz, which survive every usual rate and codec
	hopsPerSecond = 250 // at which energies are measured
	coarsest      = 5   // frames last 2^scale hops: from 4 to 128 ms
)

// A Sketch collects the band energies of one recording.
type Sketch struct {
	energies [bands][]float32 // by hop

	rate            int
	smoothing, gaps []int // in samples
	pending         []float32
}

// A workspace is memory that is needed only during a call, and is shared so that many short recordings make no garbage.
type workspace struct {
	low, detail []float32
	view
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// NewSketch starts on mono audio at a rate in Hz.
func NewSketch(rate int) *Sketch {
	s := &Sketch{}
	s.Reset(rate)
	return s
}

// Reset starts on another recording, and keeps the memory.
func (s *Sketch) Reset(rate int) {
	s.rate, s.pending, s.smoothing, s.gaps = rate, s.pending[:0], s.smoothing[:0], s.gaps[:0]
	first := max(float64(rate)/4000, 1)
	if rate > 96_000 { // ultrasound often has nothing in the audible bands, so these lie 48 times as high
		first = max(float64(rate)/192_000, 1)
	}
	for gap := first / 2; gap > 0.7; gap /= 2 {
		s.smoothing = append(s.smoothing, int(math.Round(gap)))
	}
	for band := range bands {
		s.gaps = append(s.gaps, int(math.Round(math.Ldexp(first, band))))
		s.energies[band] = s.energies[band][:0]
	}
}

// Add takes the recording's next samples.
func (s *Sketch) Add(samples []float32) {
	const cached = 4096
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for block := range slices.Chunk(samples, cached) {
		w.low = append(append(w.low[:0], s.pending...), block...)
		w.detail = slices.Grow(w.detail[:0], len(w.low))[:len(w.low)]
		s.measure(w.low, w.detail)
	}
}

// measure takes the whole hops in low through an undecimated Haar transform, whose filters are vector sums. It leaves
// the rest pending, and overwrites both slices.
func (s *Sketch) measure(low, detail []float32) {
	usable := len(low)
	for _, gaps := range [][]int{s.smoothing, s.gaps} {
		for _, gap := range gaps {
			usable -= gap
		}
	}
	first := len(s.energies[0])
	start := func(hop int) int {
		return int(int64(hop)*int64(s.rate)/hopsPerSecond - int64(first)*int64(s.rate)/hopsPerSecond)
	}
	edges := make([]int, 1, 128)
	for hop := first + 1; start(hop) <= usable; hop++ {
		edges = append(edges, start(hop))
	}
	if s.pending = append(s.pending[:0], low[edges[len(edges)-1]:]...); len(edges) < 2 {
		return
	}
	for _, gap := range s.smoothing {
		low = addShifted(low, gap)
	}
	for band, gap := range s.gaps {
		f32.Sub(detail, low, low[gap:])
		energies := slices.Grow(s.energies[band], len(edges))
		for i, end := range edges[1:] {
			energies = append(energies, f32.SumOfSquares(detail[edges[i]:end]))
		}
		if s.energies[band] = energies; band < bands-1 {
			low = addShifted(low, gap)
		}
	}
}

// addShifted adds to each value the one that is gap later, in place, and drops those that have none.
func addShifted(x []float32, gap int) []float32 {
	if len(x) <= gap {
		return nil
	}
	f32.Add(x, x, x[gap:])
	return x[:len(x)-gap]
}

// A view is a recording's energies under triangular windows that are two frames long.
type view struct {
	scale    int
	energies [bands][]float32 // by hop
	peak     float64
	usual    [bands]float64   // the median size of each change
	sizes    [bands][]float64 // of which those are the medians
}

// views goes through the scales for which wanted is true, from the finest. Each is valid until the next.
func (s *Sketch) views(wanted func(scale int) bool) iter.Seq[*view] {
	return func(yield func(*view) bool) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		v := &w.view
		for band, e := range s.energies {
			v.energies[band] = append(v.energies[band][:0], e...)
		}
		for v.scale = 0; v.scale <= coarsest && len(v.energies[0]) > 0; v.scale++ {
			if wanted(v.scale) && !yield(v.calibrate()) {
				return
			}
			for band, e := range v.energies {
				v.energies[band] = addShifted(addShifted(e, 1<<v.scale), 1<<v.scale)
			}
		}
	}
}

// Levels, as shares of the loudest frame's energy. The gaps keep a frame that crosses one from counting as an error.
const clearLevel, faintLevel, silentLevel = 1e-6, 1e-7, 1e-9

func (v *view) calibrate() *view {
	const samples, leastChange = 256, 0.02
	frame, hops := 1<<v.scale, len(v.energies[0])
	v.peak = 0
	for hop := 0; hop < hops; hop += frame {
		v.peak = max(v.peak, v.level(hop))
	}
	sizes := &v.sizes
	for i := range sizes {
		sizes[i] = sizes[i][:0]
	}
	for hop := 0; hop+frame < hops; hop += max(frame, hops/samples) {
		if changes, level := v.changes(hop); level > clearLevel {
			for i, change := range changes {
				sizes[i] = append(sizes[i], math.Abs(change))
			}
		}
	}
	for i, all := range sizes {
		if v.usual[i] = leastChange; len(all) > 0 {
			v.usual[i] = max(rank.Select(all, len(all)/2), leastChange)
		}
	}
	return v
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// level weighs the bands so that each filter has the same gain on white noise.
func (v *view) level(hop int) float64 {
	e := &v.energies
	return float64(e[0][hop]) + float64(e[1][hop])/2 + float64(e[2][hop])/4 + float64(e[3][hop])/8
}

// changes compares a frame with the next, from -1 to 1: in level, and in the balance of each two neighbouring bands. It
// also returns the level of the quieter frame.
func (v *view) changes(hop int) (changes [bands]float64, level float64) {
	next := hop + 1<<v.scale
	contrast := func(before, after float64) float64 {
		return (after - before) / (after + before + math.SmallestNonzeroFloat64)
	}
	before, after := v.level(hop), v.level(next)
	changes[0] = contrast(before, after)
	for band := 1; band < bands; band++ {
		upper, lower := v.energies[band-1], v.energies[band]
		changes[band] = contrast(float64(upper[hop])*float64(lower[next]), float64(upper[next])*float64(lower[hop]))
	}
	return changes, min(before, after) / (v.peak + math.SmallestNonzeroFloat64)
}

// A symbol has a frame's bits, and marks those that every copy should share.
type symbol struct {
	bits, clear uint8
	isSilent    bool
}

// symbols returns those of the frames that start at a hop and follow each other.
func (v *view) symbols(hop int) []symbol {
	frame, hops := 1<<v.scale, len(v.energies[0])
	symbols := make([]symbol, 0, hops/frame)
	for ; hop+frame < hops; hop += frame {
		changes, level := v.changes(hop)
		s := symbol{isSilent: level < silentLevel}
		for i, change := range changes {
			s.bits |= oneIf(level > faintLevel) & oneIf(change > 0) << i
			s.clear |= oneIf(level > clearLevel) & oneIf(math.Abs(change) > v.usual[i]) << i
		}
		symbols = append(symbols, s)
	}
	return symbols
}
