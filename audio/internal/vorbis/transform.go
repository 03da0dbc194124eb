package vorbis

import (
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/internal/simd"
)

// A block has a power of two of samples.
const leastBlockBits, mostBlockBits = 6, 13

// A transform is the inverse MDCT of one size. Its core is a DCT-IV, which is a shifted Fourier transform of the even
// lines plus i times the odd ones in reverse. Those are laid out as a matrix of width × height, and the transforms of its
// columns and of its rows are each a matrix product.
type transform struct {
	lines, width, height int

	first, twiddles         [2][]float32 // for real and imaginary parts
	second                  []float32
	firstRows, secondRows   []simd.Row
	firstTerms, secondTerms []simd.Term

	rise, fall []float32 // the window's slopes; the first half of the rise is negated
}

var transforms = func() (all [mostBlockBits + 1]func() *transform) {
	for blockBits := range all {
		all[blockBits] = sync.OnceValue(func() *transform { return newTransform(blockBits) })
	}
	return all
}()

func newTransform(blockBits int) *transform {
	lines, w := 1<<(blockBits-1), max(1<<((blockBits-1)/2), 16)
	h := lines / 2 / w
	t := &transform{
		lines: lines, width: w, height: h, second: make([]float32, 4*h*h), rise: make([]float32, lines),
		firstRows: simd.Rows(h, 1, w), firstTerms: simd.Terms(2*w, h, w),
		secondRows: simd.Rows(2*h, 2*h, w), secondTerms: simd.Terms(2*h, 1, w),
	}
	turn := func(steps int) (re, im float32) {
		sin, cos := math.Sincos(-math.Pi * float64(steps%(8*lines)) / float64(4*lines))
		return float32(cos), float32(sin)
	}
	for part := range 2 {
		t.first[part], t.twiddles[part] = make([]float32, 2*w*w+simd.Slack), make([]float32, h*w)
	}
	for i := range w * w {
		re, im := turn(4 * (i / w) * h * (4*(i%w) + 1))
		t.first[0][i], t.first[0][w*w+i], t.first[1][i], t.first[1][w*w+i] = re, -im, im, re
	}
	for i := range h * w {
		t.twiddles[0][i], t.twiddles[1][i] = turn((4*(i/w) + 1) * (4*(i%w) + 1))
	}
	for i := range h * h { // the real parts are negated
		re, im := turn((4*(i%h) + 1) * 4 * (i / h) * w)
		at := i/h*2*h + i%h
		t.second[at], t.second[at+h], t.second[at+2*h*h], t.second[at+2*h*h+h] = -re, im, im, re
	}
	for i := range t.rise {
		sin := math.Sin((float64(i) + 0.5) / float64(lines) * math.Pi / 2)
		t.rise[i] = float32(math.Sin(sin * sin * math.Pi / 2))
	}
	t.fall = slices.Clone(t.rise)
	slices.Reverse(t.fall)
	f32.Neg(t.rise[:lines/2], t.rise)
	return t
}

// folded is a block's negated DCT-IV, forwards and backwards. The block's quarters are the second half negated, the
// second half backwards, the first half backwards and the first half.
type folded struct{ forwards, backwards []float32 }

func (d *Decoder) invert(t *transform, out folded, spectrum []float32) {
	half := t.lines / 2
	x, y := d.scratch[0], d.scratch[1]
	f32.Deinterleave2(x[:half], y[:half], spectrum[:t.lines])
	f32.Reverse(x[half:t.lines], y[:half])
	for part, matrix := range t.first {
		d.unit.Multiply(simd.Product{A: x, B: matrix, C: y[part*half:], Rows: t.firstRows, Terms: t.firstTerms, Columns: t.width})
	}
	f32.MulComplex(y[:half], y[half:], y, y[half:], t.twiddles[0], t.twiddles[1])
	d.unit.Multiply(simd.Product{A: t.second, B: y, C: x, Rows: t.secondRows, Terms: t.secondTerms, Columns: t.width})
	f32.Reverse(y[:half], x[half:t.lines])
	f32.Interleave2(out.forwards, x[:half], y[:half])
	f32.Reverse(out.backwards[:t.lines], out.forwards[:t.lines])
}

// overlap joins the second half of one block to the first half of the next, with the slopes of the shorter.
func overlap(out []float32, t1 *transform, b1 folded, t2 *transform, b2 folded) {
	shorter := t1
	if t2.lines < t1.lines {
		shorter = t2
	}
	half1, half2, v := t1.lines/2, t2.lines/2, shorter.lines/2
	before, after := out[half1-v:half1], out[half1:half1+v]
	copy(out[:half1-v], b1.backwards[half1:])
	f32.Mul(before, b1.backwards[t1.lines-v:], shorter.fall)
	f32.MulAdd(before, b2.forwards[t2.lines-v:], shorter.rise)
	f32.Mul(after, b1.forwards, shorter.fall[v:])
	f32.MulAdd(after, b2.backwards, shorter.rise[v:])
	copy(out[half1+v:], b2.backwards[v:half2])
}
