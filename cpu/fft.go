package cpu

import (
	"math"
	"math/bits"
	"sync"

	"github.com/resct/resct-gpu/cpu/internal/simd"
	"github.com/resct/resct-gpu/graph"
)

// The transform of N real samples is that of N/2 complex points, made of an even and an odd sample each. It runs on
// several frames at once, one in each column, so it never moves a number within a vector. Its results stay in
// bit-reversed order, where each block of a pass has one twiddle and the tables are the same for every size.

// batch is the number of frames that are transformed together.
const batch = 32

// cachedPoints is a block that fits the first-level cache.
const cachedPoints = 64

// reversed reads the bits of i backwards, as a fraction.
func reversed(i int) float64 { return float64(bits.Reverse32(uint32(i))) / (1 << 32) }

// twiddles has a row for each block of a pass: w, w² and w³ for w = exp(−iπ·reversed(block)/2).
var twiddles = sync.OnceValue(func() simd.Matrix {
	var table []float32
	for block := range graph.MaxWindow / 2 {
		for power := range 3 {
			sin, cos := math.Sincos(-math.Pi / 2 * reversed(block) * float64(power+1))
			table = append(table, float32(cos), float32(sin))
		}
	}
	return matrix(table, 6)
})

// fft holds the real and the imaginary parts of some points, each a row of a batch.
type fft struct {
	re, im []float32
	points int
}

// rowOf is the row of a frequency bin in the result of [fft.magnitudes].
func (f fft) rowOf(bin int) int {
	if bin == f.points {
		return bin
	}
	return int(reversed(bin) * float64(f.points))
}

// magnitudes writes twice the magnitudes of the bins from 0 to half the rate, or the squares of that. It leaves the
// points undefined.
func (f fft) magnitudes(w *worker, out []float32, squared bool) {
	measure := w.Magnitudes
	if squared {
		measure = w.Powers
	}
	if bits.TrailingZeros(uint(f.points))%2 == 0 {
		f.transform(w, 0, f.points)
	} else {
		half := f.points / 2 * batch
		for _, part := range [][]float32{f.re, f.im} {
			w.Sub(size(1, half), flat(out), flat(part), flat(part[half:]))
			w.Add(size(1, half), flat(part), flat(part), flat(part[half:]))
			copy(part[half:], out[:half])
		}
		f.transform(w, 0, f.points/2)
		f.transform(w, 1, f.points/2)
	}

	// Bins k and points − k lie in rows between the same two powers of two, in mirrored order.
	re, im, result := matrix(f.re, batch), matrix(f.im, batch), matrix(out, batch)
	for row := 0; row < f.points; row += max(1, row) {
		measure(size(max(1, row), batch), result.From(row), re.From(row), im.From(row), twiddles().At(row, 2))
	}
	measure(size(1, batch), result.From(f.points), re, im, halfTurn)
}

var halfTurn = flat([]float32{-1, 0})

// transform finishes one block of points, a power of four.
func (f fft) transform(w *worker, block, points int) {
	start := block * points * batch
	pass := func(blocks int) {
		stride := points / blocks * batch
		w.Butterflies(size(blocks, stride/4), matrix(f.re[start:], stride), matrix(f.im[start:], stride), twiddles().From(block*blocks))
	}
	if points > cachedPoints {
		pass(1)
		for quarter := range 4 {
			f.transform(w, 4*block+quarter, points/4)
		}
		return
	}
	for blocks := 1; blocks < points; blocks *= 4 {
		pass(blocks)
	}
}
