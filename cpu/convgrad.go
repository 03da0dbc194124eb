package cpu

import (
	"github.com/resct/resct-gpu/cpu/internal/simd"
	"github.com/resct/resct-gpu/graph"
)

// Both gradients of a convolution are computed in one pass, from one patch of the cotangent.

// positionsPerPartial is the least work that is worth a partial sum of the weights' gradient.
const positionsPerPartial = 1024

func (c *compiler) convGrad(op *graph.ConvGrad) {
	g := geometry{op.Filter, op.In.Raw.Shape, op.Out.D.Shape}
	tiles, in, bands := g.tiles(positionsPerPartial), c.operand(op.In), g.out[2]
	before := graph.Extent{Time: g.Kernel.Time / 2 / g.Stride.Time, Frequency: g.Kernel.Frequency / 2 / g.Stride.Frequency}
	after := graph.Extent{Time: ceilDiv(g.Kernel.Time/2, g.Stride.Time), Frequency: ceilDiv(g.Kernel.Frequency/2, g.Stride.Frequency)}
	if op.DIn == nil {
		before, after = graph.Extent{}, graph.Extent{}
	}
	cotangent := c.patch(c.cotangent(op.Out), g.out, tiles.length, before, after)
	byInput := c.inputGrad(op, g, in, tiles, cotangent)
	byWeight := c.weightGrad(op, g, in, tiles, cotangent)
	sums := c.moments(op.Unwind.Norm != nil, tiles.parts, g.in[3])
	d, raw, dIn := c.matrix(op.Out.D), c.matrix(op.Out.Raw), c.matrix(op.DIn)

	c.stage(tiles.parts, func(w *worker, part int) {
		cotangent.open(w)
		tally, first := sums.start(w, part), true
		for t := range tiles.of(part) {
			cotangent.fill(w, t.clip, t.step, t.length)
			position, count := g.inputSpan(t)
			next, length := (t.start+t.length+after.Time)*bands, tiles.length*bands
			ahead := [2][]float32{span(d, next, length), span(raw, next, length)}
			if byWeight != nil {
				byWeight.add(w, part, t, first, ahead)
				length = tiles.length * g.Stride.Time * g.in[2]
				ahead = [2][]float32{span(in.raw, position+count, length), span(dIn, position+count, length)}
			}
			if byInput != nil {
				byInput.compute(w, t, &tally, ahead)
			}
			first = false
		}
		tally.flush()
	})
	if byWeight != nil {
		byWeight.total(c, c.floats(op.DWeight))
		c.alongside()
	}
	c.normGrad(op.Unwind.Norm, sums, op.In.Raw.Size()/g.in[3])
}

// inputGrad computes the gradient by a convolution's input.
type inputGrad struct {
	geometry
	unwinder  unwinder
	cotangent *patch
	weights   lasting
	phases    []phase
	dIn       simd.Matrix
}

// phase is the input positions with the same remainder by the stride. The same taps reach them all.
type phase struct {
	time, bands int // the remainder in time, and the positions at each time
	rows        []simd.Row
	terms       []simd.Term
}

func (c *compiler) inputGrad(op *graph.ConvGrad, g geometry, in *operand, tiles tiles, cotangent *patch) *inputGrad {
	if op.DIn == nil {
		return nil
	}
	weights := g.forwardPacking()
	if !g.Depthwise {
		weights = packing{weights.taps, weights.columns, weights.channels, weights.columnStride, weights.channelStride}
	}
	grad := &inputGrad{
		geometry: g, unwinder: unwinder{in: in, add: c.matrix(op.Add), silu: op.Unwind.SiLU},
		cotangent: cotangent, weights: c.pack(weights, op.Weight), dIn: c.matrix(op.DIn),
	}
	for time := range g.Stride.Time {
		for band := range min(g.Stride.Frequency, g.in[2]) {
			grad.phases = append(grad.phases, grad.phase(time, band, tiles.length, weights))
		}
	}
	return grad
}

func (g *inputGrad) phase(time, band, times int, weights packing) phase {
	p := phase{time: time, bands: ceilDiv(g.in[2]-band, g.Stride.Frequency)}
	for t := range times {
		for f := range p.bands {
			position := (t*g.Stride.Time+time)*g.in[2] + f*g.Stride.Frequency + band
			p.rows = append(p.rows, simd.Row{A: g.cotangent.offset(t, f), C: int32(position * g.dIn.Stride)})
		}
	}
	for tap, at := range g.taps() {
		t, f := time-at.Time, band-at.Frequency
		if t%g.Stride.Time != 0 || f%g.Stride.Frequency != 0 {
			continue
		}
		distance := g.cotangent.distance(t/g.Stride.Time, f/g.Stride.Frequency)
		for channel := range weights.channels {
			p.terms = append(p.terms, simd.Term{A: distance + int32(channel), B: weights.offset(tap, channel)})
		}
	}
	return p
}

func (g *inputGrad) compute(w *worker, t tile, tally *tally, ahead [2][]float32) {
	position, count := g.inputSpan(t)
	for i, p := range g.phases {
		product := simd.Product{
			A: g.cotangent.memory.in(w), B: g.weights.in(w), C: g.dIn.From(position).Data,
			Rows:  p.rows[:ceilDiv(count/g.in[2]-p.time, g.Stride.Time)*p.bands],
			Terms: p.terms, Columns: g.dIn.Stride, Depthwise: g.Depthwise,
		}
		for j, memory := range ahead {
			product.Ahead[j] = memory[i*len(memory)/len(g.phases) : (i+1)*len(memory)/len(g.phases)]
		}
		w.Multiply(product)
	}
	g.unwinder.unwind(w, g.dIn, g.dIn, tally, t.clip, position, count)
}

// weightGrad computes the gradient by a convolution's weights: the forward product with its rows and terms exchanged.
type weightGrad struct {
	geometry
	packing
	input, cotangent *patch
	rows             []simd.Row
	terms            []simd.Term
	parts            int
	partial          shared // packed, for each part
}

func (c *compiler) weightGrad(op *graph.ConvGrad, g geometry, in *operand, tiles tiles, cotangent *patch) *weightGrad {
	if op.DWeight == nil {
		return nil
	}
	grad := &weightGrad{geometry: g, packing: g.forwardPacking(), input: c.inputPatch(g, in, tiles), cotangent: cotangent}
	grad.parts, grad.partial = tiles.parts, c.share(tiles.parts*grad.size())
	for _, term := range g.window(grad.input) {
		grad.rows = append(grad.rows, simd.Row{A: term.A, C: term.B})
	}
	for i := range tiles.length * g.out[2] {
		grad.terms = append(grad.terms, simd.Term{A: g.centre(grad.input, i), B: cotangent.offset(i/g.out[2], i%g.out[2])})
	}
	return grad
}

// add adds a tile to a part's sum.
func (g *weightGrad) add(w *worker, part int, t tile, first bool, ahead [2][]float32) {
	if first {
		g.input.open(w)
	}
	g.input.fill(w, t.clip, t.step*g.Stride.Time, g.inputTimes(t.length))
	w.Multiply(simd.Product{
		A: g.input.memory.in(w), B: g.cotangent.memory.in(w), C: g.partial.in(w)[part*g.size():],
		Rows: g.rows, Terms: g.terms[:t.length*g.out[2]], Columns: g.columns,
		Depthwise: g.Depthwise, Accumulate: !first, Ahead: ahead,
	})
}

// total adds a stage that sums the parts.
func (g *weightGrad) total(c *compiler, dWeight []float32) {
	c.ranges(len(g.rows), g.rowsPerTask(), func(w *worker, from, to int) {
		partial := matrix(g.partial.in(w), pitch(g.columns))
		sum := partial.From(from)
		for part := 1; part < g.parts; part++ {
			w.Add(size(to-from, g.columns), sum, sum, partial.From(part*len(g.rows)+from))
		}
		g.unpack(partial.Data, dWeight, from, to)
	})
}
