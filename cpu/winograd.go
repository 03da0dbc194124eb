package cpu

import (
	"math"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// Winograd's F(4, 3) (Lavin and Gray, 2016) halves the multiplications of a kernel with three taps in frequency. The
// six inputs around a group of four bands, and the three taps, each become six planes, in which the convolution is
// pointwise in frequency. The planes of the result then combine into the four outputs.
const groupBands, planes = 4, 6

// suitsWinograd reports whether the method fits the filter, and saves more work than its transforms cost.
func (g geometry) suitsWinograd() bool {
	return g.kind == simd.Dense && !g.half && g.Groups == 1 &&
		g.Kernel.Frequency == 3 && g.Stride == graph.Pointwise.Stride && g.in[2]%groupBands == 0 &&
		g.in[3]*g.out[3] >= 20*(g.in[3]+g.out[3])
}

// The matrices that take inputs, taps and output gradients to planes, and planes to outputs.
var fromInputs, fromTaps, fromOutputGrads, toOutputs = winogradMatrices()

// winogradMatrices evaluates and interpolates at five points and at infinity. Points near ±1 keep rounding errors low.
func winogradMatrices() (inputs, taps, outputGrads, outputs []float32) {
	points := []float64{0, 0.625, -0.625, 1.5, -1.5}
	powers := func(plane, count int, scale float64) []float32 {
		row := make([]float32, count)
		for i := range row {
			if plane < len(points) {
				row[i] = float32(math.Pow(points[plane], float64(i)) / scale)
			} else if i == count-1 {
				row[i] = 1
			}
		}
		return row
	}
	for plane := range planes {
		// The polynomial whose roots are the other points, and its value at this one.
		coefficients, value := [planes + 1]float64{1: 1}, 1.0
		for other, root := range points {
			if other == plane {
				continue
			}
			for i := planes; i > 0; i-- {
				coefficients[i] = coefficients[i-1] - root*coefficients[i]
			}
			value *= points[plane%len(points)] - root
		}
		for _, c := range coefficients[1:] {
			inputs = append(inputs, float32(c))
		}
		taps, outputGrads = append(taps, powers(plane, 3, value)...), append(outputGrads, powers(plane, groupBands, 1)...)
	}
	outputs = make([]float32, len(outputGrads))
	for i, x := range outputGrads {
		outputs[i%groupBands*planes+i/groupBands] = x
	}
	return inputs, taps, outputGrads, outputs
}

// winogradPatch is a patch as planes: [time, group, plane, channel].
type winogradPatch struct {
	*patch
	planes private
	groups int
}

func (c *compiler) winogradPatch(p *patch, times int) winogradPatch {
	groups := p.extent.Frequency / groupBands
	return winogradPatch{p, c.reserve((p.before.Time + times + p.after.Time) * groups * planes * p.pitch), groups}
}

// row returns the offset of a group. Groups are numbered across times, from the tile's first time.
func (s winogradPatch) row(group int) int32 {
	return int32((s.before.Time*s.groups + group) * planes * s.pitch)
}

// combine fills the planes of the given times. It reads from each group's first band plus the offset band.
func (s winogradPatch) combine(w *worker, kernel simd.Combination, weights []float32, from, to, band int) {
	for time := from; time < to; time++ {
		kernel(size(s.groups, s.pitch), matrix(s.planes.in(w)[s.row(time*s.groups):], planes*s.pitch),
			matrix(s.memory.in(w)[s.offset(time, band):], groupBands*s.pitch), flat(weights))
	}
}

// inputs fills the planes from a patch of inputs, with its border.
func (s winogradPatch) inputs(w *worker, times int) []float32 {
	s.combine(w, w.SixFromSix, fromInputs, -s.before.Time, times+s.after.Time, -1)
	return s.planes.in(w)
}

// window pairs what surrounds a group in time with the weights of a plane. A direction of −1 mirrors the taps.
func (s winogradPatch) window(weights packing, direction int) []simd.Term {
	var terms []simd.Term
	times := weights.taps / 3
	for tap := range times {
		terms = append(terms, weights.terms(tap, s.row(direction*(tap-times/2)*s.groups)-s.row(0))...)
	}
	return terms
}

// winograd returns the product of a patch with packed weights, or with their mirror image if direction is −1.
func (c *compiler) winograd(in *patch, tiles tiles, packing packing, weight *graph.Tensor, direction int) convolution {
	s, channels, planeSize := c.winogradPatch(in, tiles.length), packing.columns, packing.size()/3
	rows, terms := make([]simd.Row, tiles.length*s.groups), s.window(packing, direction)
	for i := range rows {
		rows[i] = simd.Row{A: s.row(i), C: int32(i * planes * channels)}
	}
	products := c.reserve(len(rows) * planes * channels)

	packed, weights := c.pack(packing, weight), c.share(planes*planeSize)
	toPlanes := simd.Product{A: fromTaps, Rows: rowTable(planes, 3, planeSize), Terms: termTable(3, 1, planeSize), Columns: planeSize}
	if direction < 0 {
		toPlanes.Terms[0].A, toPlanes.Terms[2].A = 2, 0
	}
	c.stage(1, func(w *worker, _ int) {
		product := toPlanes
		product.B, product.C = packed.in(w), weights.in(w)
		w.Multiply(product)
	})

	return func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams) {
		inputs, groups := s.inputs(w, t.length), t.length*s.groups
		for plane := range planes {
			w.Multiply(simd.Product{
				A: inputs[plane*s.pitch:], B: weights.in(w)[plane*planeSize:], C: products.in(w)[plane*channels:],
				Rows: rows[:groups], Terms: terms, Columns: channels, Ahead: ahead.part(plane, planes),
			})
		}
		w.FourFromSix(size(groups, channels), matrix(out.Data, groupBands*channels), matrix(products.in(w), planes*channels), flat(toOutputs))
		tally.add(w, out, out, groups*groupBands)
	}
}

// winogradGrad sums the weights' gradient in planes, and takes it back to taps at the end of a part.
func (c *compiler) winogradGrad(in, dOut *patch, tiles tiles, packing packing) correlation {
	x, d, planeSize := c.winogradPatch(in, tiles.length), c.winogradPatch(dOut, tiles.length), packing.size()/3
	rows, terms := termsToRows(x.window(packing, 1)), make([]simd.Term, tiles.length*x.groups)
	for i := range terms {
		terms[i] = simd.Term{A: x.row(i), B: d.row(i)}
	}
	sums, tapRows, planeTerms := c.reserve(planes*planeSize), rowTable(3, 1, planeSize), termTable(planes, 3, planeSize)

	return func(w *worker, sum []float32, t tile, ahead streams) {
		inputs := x.inputs(w, t.length)
		d.combine(w, w.SixFromFour, fromOutputGrads, 0, t.length, 0)
		for plane := range planes {
			w.Multiply(simd.Product{
				A: inputs[plane*x.pitch:], B: d.planes.in(w)[plane*d.pitch:], C: sums.in(w)[plane*planeSize:],
				Rows: rows, Terms: terms[:t.length*x.groups], Columns: packing.columns,
				Accumulate: !t.first, Ahead: ahead.part(plane, planes),
			})
		}
		if t.last {
			w.Multiply(simd.Product{A: fromTaps, B: sums.in(w), C: sum, Rows: tapRows, Terms: planeTerms, Columns: planeSize})
		}
	}
}
