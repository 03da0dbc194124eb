package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// positionsPerPartial is the least work that is worth a partial sum of the weights' gradient.
const positionsPerPartial = 1024

// convGrad computes both gradients in one pass, from one patch of the output's gradient.
func (c *compiler) convGrad(op *graph.ConvGrad) {
	g := c.geometry(op.Filter, op.In.Raw.Shape, op.Out.D.Shape)
	tiles, in, bands := g.withoutIntegers().tiles(positionsPerPartial), c.operand(op.In), g.out[2]
	before := graph.Extent{Time: g.Kernel.Time / 2 / g.Stride.Time, Frequency: g.Kernel.Frequency / 2 / g.Stride.Frequency}
	after := graph.Extent{Time: ceilDiv(g.Kernel.Time/2, g.Stride.Time), Frequency: ceilDiv(g.Kernel.Frequency/2, g.Stride.Frequency)}
	if op.DIn == nil {
		before, after = graph.Extent{}, graph.Extent{}
	}
	dOut := c.patch(c.outputGrad(op.Out), g.out, tiles.length, 1, before, after, g.kind == simd.BFloat16Pairs)
	var byInput convolution
	if op.DIn != nil {
		byInput = c.inputGrad(g, tiles, dOut, op.Weight)
	}
	byWeight := c.weightGrad(op, g.withoutIntegers(), tiles, in, dOut)
	epilogue := &epilogue{in: in, add: c.matrix(op.Add), activation: op.BackwardEpilogue.Activation}
	sums := c.moments(op.BackwardEpilogue.Norm != nil, tiles.parts, g.in[3])
	d, raw, dIn := c.matrix(op.Out.D), c.matrix(op.Out.Raw), c.matrix(op.DIn)

	c.stage(tiles.parts, func(w *worker, part int) {
		tally := sums.start(w, part)
		for t := range tiles.of(part) {
			dOut.fill(w, t)
			position, count := g.inputSpan(t)
			next, length := (t.start+t.length+after.Time)*bands, tiles.length*bands
			ahead := streams{span(d, next, length), span(raw, next, length)}
			if byWeight != nil {
				byWeight.input.fill(w, t)
				byWeight.correlate(w, byWeight.partial.in(w)[part*byWeight.size():], t, ahead)
				length = tiles.length * g.Stride.Time * g.in[2]
				ahead = streams{span(in.raw, position+count, length), span(dIn, position+count, length)}
			}
			if byInput != nil {
				byInput(w, dIn.From(position), t, &noTally, ahead)
				epilogue.apply(w, dIn, dIn, tally, t.clip, position, count)
			}
		}
		tally.flush()
	})
	if byWeight != nil {
		byWeight.total(c, tiles.parts, c.floats(op.DWeight))
		c.alongside()
	}
	c.normGrad(op.BackwardEpilogue.Norm, sums, op.In.Raw.Size()/g.in[3])
}

// inputGrad returns the convolution that takes a tile of the output's gradient to the gradient by the input.
func (c *compiler) inputGrad(g geometry, tiles tiles, dOut *patch, weight *graph.Tensor) convolution {
	packing := g.forwardPacking()
	if !g.Depthwise {
		packing = packing.reversed()
	}
	if g.suitsWinograd() {
		return c.winograd(dOut, tiles, packing, weight, -1)
	}
	f := c.factors(dOut, tiles.length, packing, weight)
	var phases []phase
	for time := range g.Stride.Time {
		for band := range min(g.Stride.Frequency, g.in[2]) {
			phases = append(phases, g.phase(f.input, time, band, tiles.length, packing))
		}
	}
	return func(w *worker, dIn simd.Matrix, t tile, _ *tally, ahead streams) {
		_, count := g.inputSpan(t)
		product := f.product(w, t.length, dIn)
		for i, p := range phases {
			product.Rows, product.Terms = p.rows[:ceilDiv(count/g.in[2]-p.time, g.Stride.Time)*p.bands], p.terms
			product.Ahead = ahead.part(i, len(phases))
			packing.multiply(w, product)
		}
	}
}

// phase is the input positions that have the same remainder by the stride, and so are reached by the same taps.
type phase struct {
	time, bands int // the remainder in time, and the positions at each time
	rows        []simd.Row
	terms       []simd.Term
}

func (g geometry) phase(dOut *patch, time, band, times int, weights packing) phase {
	p := phase{time: time, bands: ceilDiv(g.in[2]-band, g.Stride.Frequency)}
	for t := range times {
		for f := range p.bands {
			position := (t*g.Stride.Time+time)*g.in[2] + f*g.Stride.Frequency + band
			p.rows = append(p.rows, simd.Row{A: dOut.offset(t, f), C: int32(position * g.in[3])})
		}
	}
	for tap, at := range g.taps() {
		if t, f := time-at.Time, band-at.Frequency; t%g.Stride.Time == 0 && f%g.Stride.Frequency == 0 {
			p.terms = append(p.terms, weights.terms(tap, dOut.distance(t/g.Stride.Time, f/g.Stride.Frequency))...)
		}
	}
	return p
}

// correlation adds a tile, whose patches are filled, to its part's packed gradient by the weights.
type correlation func(w *worker, sum []float32, t tile, ahead streams)

type weightGrad struct {
	packing
	input     *patch
	correlate correlation
	partial   shared // packed, for each part
}

func (c *compiler) weightGrad(op *graph.ConvGrad, g geometry, tiles tiles, in *operand, dOut *patch) *weightGrad {
	if op.DWeight == nil {
		return nil
	}
	packing, input := g.forwardPacking(), c.inputPatch(g, in, tiles)
	packing.kind = simd.Dense // a row for each channel, however it is summed
	grad := &weightGrad{packing: packing, input: input, partial: c.share(tiles.parts * packing.size())}
	switch {
	case g.suitsWinograd():
		grad.correlate = c.winogradGrad(input, dOut, tiles, packing)
	case g.kind == simd.BFloat16Pairs:
		grad.correlate = c.folded(g, input, dOut, tiles.length, packing)
	default:
		grad.correlate = g.correlation(input, dOut, tiles.length, packing)
	}
	return grad
}

func (g geometry) correlation(input, dOut *patch, times int, packing packing) correlation {
	rows, terms := termsToRows(g.window(input, packing)), make([]simd.Term, times*g.out[2])
	for i := range terms {
		terms[i] = simd.Term{A: g.centre(input, i), B: dOut.offset(i/g.out[2], i%g.out[2])}
	}
	return func(w *worker, sum []float32, t tile, ahead streams) {
		packing.multiply(w, simd.Product{
			Kind: g.kind, A: input.memory.in(w), B: dOut.memory.in(w), C: sum,
			Rows: rows, Terms: terms[:t.length*g.out[2]], Accumulate: !t.first, Ahead: ahead,
		})
	}
}

// termsToRows turns the terms of a forward product into the rows of the product that gives its weights' gradient.
func termsToRows(terms []simd.Term) []simd.Row {
	rows := make([]simd.Row, len(terms))
	for i, term := range terms {
		rows[i] = simd.Row{A: term.A, C: term.B}
	}
	return rows
}

// total adds a stage that sums the parts.
func (g *weightGrad) total(c *compiler, parts int, dWeight []float32) {
	c.ranges(g.rows(), g.rowsPerTask(), func(w *worker, from, to int) {
		partial := matrix(g.partial.in(w), pitch(g.columns))
		sum := partial.From(from)
		for part := 1; part < parts; part++ {
			w.Add(size(to-from, g.columns), sum, sum, partial.From(part*g.rows()+from))
		}
		g.unpack(partial.Data, dWeight, from, to)
	})
}
