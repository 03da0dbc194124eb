package cpu

import (
	"math"
	"math/bits"
	"sync"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// A frame's spectrum is its polynomial at the roots of x^N − 1, and the transform finds that by taking remainders by ever
// smaller factors. N real numbers split into N/2 real ones, the remainder by x^(N/2) − 1, and N/4 complex points, the
// remainder by x^(N/4) + i. The last factor would give only the conjugates of those.
//
// It runs on several frames at once, one in each column, so it never moves a number within a vector. Its results stay in
// bit-reversed order, where each block of a pass has one twiddle and the tables are the same for every size.

// batch is the number of frames that are transformed together.
const batch = 32

// cachedPoints is a block that fits the first-level cache.
const cachedPoints = 128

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

// fft transforms in place. Its memory has a row of a batch for each sample.
type fft struct {
	memory  []float32
	size    int
	squared bool // gives powers in place of magnitudes
}

// quarters cuts the first rows into four matrices, each from some row on.
func (f fft) quarters(rows, from int) (q [4]simd.Matrix) {
	for i := range q {
		q[i] = matrix(f.memory[(i*rows/4+from)*batch:], batch)
	}
	return q
}

// rowOf is the row of a frequency bin in the result of [fft.finish].
func (f fft) rowOf(bin int) int {
	row := int(reversed(bin) * float64(f.size))
	if row > 2 && row>>(bits.Len(uint(row))-2) == 3 { // only its conjugate is computed
		return f.rowOf(f.size - bin)
	}
	return row
}

// finish takes frames that have been split once to the magnitudes of the bins from 0 to half the rate.
func (f fft) finish(w *worker) {
	for rows := f.size; rows > 2; rows /= 2 {
		q := f.quarters(rows, 0)
		if rows < f.size {
			w.Split(size(1, rows/4*batch), q[0], q[1], q[2], q[3], q[0], q[1], q[2], q[3], none)
		}
		if rows > 4 {
			f.transform(w, q[2].Data, q[3].Data, 2, rows/4)
		} else {
			w.Magnitudes(size(1, batch/2), q[2], q[3], none, !f.squared)
		}
	}
	w.Magnitudes(size(1, batch), flat(f.memory), flat(noParts[:]), twiddles(), !f.squared)
}

// noParts is the imaginary parts of the first and the last bin.
var noParts [2 * batch]float32

// transform takes a block of two or more complex points to their magnitudes, which replace the real parts.
func (f fft) transform(w *worker, re, im []float32, block, points int) {
	blocks := 1
	for ; points/blocks >= 4; blocks *= 4 {
		stride := points / blocks * batch
		w.Butterflies(size(blocks, stride/4), matrix(re, stride), matrix(im, stride), twiddles().From(block*blocks))
		if points > cachedPoints {
			for quarter := range 4 {
				f.transform(w, re[quarter*stride/4:], im[quarter*stride/4:], 4*block+quarter, points/4)
			}
			return
		}
	}
	if blocks == points {
		w.Magnitudes(size(1, points/2*batch), flat(re), flat(im), none, !f.squared)
	} else {
		w.Magnitudes(size(blocks, batch), matrix(re, 2*batch), matrix(im, 2*batch), twiddles().At(block*blocks, 2), !f.squared)
	}
}
