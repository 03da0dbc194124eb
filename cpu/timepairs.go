package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// Integers have too few bits for Winograd's F(4, 3), but his F(2, 3) costs them next to none. It takes two output times
// from four products instead of six. With inputs d₀ to d₃ and taps g₀ to g₂ in time, each product convolves in frequency:
//
//	m₀ = (d₀ − d₂)·g₀    m₁ = (d₁ + d₂)·(g₀ + g₁ + g₂)/2    m₂ = (d₂ − d₁)·(g₀ − g₁ + g₂)/2    m₃ = (d₃ − d₁)·g₂
//
// The outputs are m₁ + m₂ + m₀ and m₁ − m₂ + m₃.
var pairPlanes = [4]struct {
	first, second int // the inputs
	taps          [3]float32
}{{0, 2, [3]float32{1, 0, 0}}, {1, 2, [3]float32{0.5, 0.5, 0.5}}, {2, 1, [3]float32{0.5, -0.5, 0.5}}, {3, 1, [3]float32{0, 0, 1}}}

// suitsTimePairs reports whether the method fits the filter, and saves more work than its sums cost.
func (g geometry) suitsTimePairs() bool {
	return g.kind == simd.Int16Pairs && g.Kernel.Time == 3 && g.Stride.Time == 1 && g.Kernel.Frequency*g.InputsPerOutput(g.in[3]) >= 48
}

func (c *compiler) timePairs(g geometry, in *patch, tiles tiles, weight *graph.Tensor) convolution {
	g.Kernel.Time = 1
	flattened, most, plain := *in, ceilDiv(tiles.length, 2), c.floats(weight)
	flattened.before.Time, flattened.after.Time = 0, 0
	plane, packing, bands, perTime := c.patchLike(flattened, most, false), g.forwardPacking(), g.out[2], g.out[2]*g.out[3]

	var products [len(pairPlanes)]*factors
	for i, p := range pairPlanes {
		combined := make([]float32, len(plain)/3)
		c.prepare(weight, len(combined), chunk, func(_ *worker, from, to int) {
			for j := from; j < to; j++ {
				combined[j] = p.taps[0]*plain[3*j] + p.taps[1]*plain[3*j+1] + p.taps[2]*plain[3*j+2]
			}
		})
		products[i] = c.integerFactors(plane, most, packing, weight, combined)
		products[i].input = products[0].input // one after another, they can share the memory
	}
	rows, terms := make([]simd.Row, most*bands), g.window(products[0].input, packing)
	for i := range rows {
		rows[i] = simd.Row{A: g.centre(products[0].input, i), C: int32((i + i/bands*bands) * g.out[3])}
	}
	middle := c.reserve(2 * most * perTime)

	return func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams) {
		multiply := func(i, pairs int, into simd.Matrix, accumulate bool) {
			length, combine := int(in.distance(1, 0)), w.Sub
			if i == 1 {
				combine = w.Add
			}
			for pair := range pairs {
				d := func(time int) simd.Matrix { return in.matrix(w, in.distance(2*pair+time, 0)) }
				along(combine, length, plane.matrix(w, plane.distance(pair, 0)), d(pairPlanes[i].first), d(pairPlanes[i].second))
			}
			p := products[i].product(w, pairs, into)
			p.Rows, p.Terms, p.Accumulate, p.Ahead = rows[:pairs*bands], terms, accumulate, ahead.part(i, len(products))
			packing.multiply(w, p)
		}
		evens, odds := ceilDiv(t.length, 2), t.length/2
		m, y := matrix(middle.in(w), 2*perTime), out.Strided(2*perTime)
		multiply(1, evens, m, false)
		multiply(2, evens, m.At(0, perTime), false)
		for time := range t.length {
			combine := w.Add
			if time%2 == 1 {
				combine = w.Sub
			}
			along(combine, perTime, out.From(time*bands), m.From(time/2), m.At(time/2, perTime))
		}
		multiply(0, evens, y, true)
		if odds > 0 {
			multiply(3, odds, y.At(0, perTime), true)
		}
		tally.add(w, out, out, t.length*bands)
	}
}
