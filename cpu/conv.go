package cpu

import (
	"iter"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// A convolution works through tiles of output times. It loads the input of each into a patch, transformed, and
// multiplies straight from there, while the next tile's memory is fetched.

// tileElements is the size of a tile, input and output together: a fifth of a usual second-level cache, which also
// holds the patches, the weights and the next tile. Tests shrink it.
var tileElements = 48 << 10

// geometry is the shapes of a convolution, and how it multiplies.
type geometry struct {
	graph.Filter
	in, out graph.Shape
	kind    simd.Kind
	half    bool // the program stores bfloat16
}

func (c *compiler) geometry(f graph.Filter, in, out graph.Shape) geometry {
	g := geometry{f, in, out, c.products, c.plan.Half() == graph.BFloat16}
	g.Groups = max(1, f.Groups)
	switch {
	case f.Depthwise:
		g.kind = simd.Depthwise
	case in[3]%(2*g.Groups) != 0 || out[3]%(2*g.Groups) != 0:
		g.kind = simd.Dense
	case g.kind == simd.Int16Pairs && !g.suitsIntegers():
		g.kind = simd.Dense
	}
	return g
}

// withoutIntegers is for the weights' gradient, whose sums are too long for them.
func (g geometry) withoutIntegers() geometry {
	if g.kind == simd.Int16Pairs {
		g.kind = simd.Dense
	}
	return g
}

// tiles makes tiles whose positions are a multiple of a product's height, with at least so many positions in a part.
func (g geometry) tiles(positions int) tiles {
	perTime := g.Stride.Time*g.in[2]*g.in[3] + g.out[2]*g.out[3]
	times := max(1, tileElements/perTime)
	multiple := productHeight
	if g.suitsWinograd() {
		multiple *= groupBands
	}
	if g.suitsTimePairs() {
		multiple = 2 * max(multiple, g.out[2])
	}
	for times*g.out[2]%multiple != 0 {
		times++
	}
	return newTiles(g.out[0], g.out[1], times, ceilDiv(positions, times*g.out[2]))
}

// taps yields each tap's number in the weights, and its distance from the centre.
func (g geometry) taps() iter.Seq2[int, graph.Extent] {
	return func(yield func(int, graph.Extent) bool) {
		for tap := range g.Kernel.Area() {
			at := graph.Extent{Time: tap%g.Kernel.Time - g.Kernel.Time/2, Frequency: tap/g.Kernel.Time - g.Kernel.Frequency/2}
			if !yield(tap, at) {
				return
			}
		}
	}
}

func (g geometry) forwardPacking() packing {
	p := transposed(g.out[3], g.InputsPerOutput(g.in[3]), g.Kernel.Area())
	p.kind, p.groups, p.groupStride = g.kind, g.Groups, g.out[3]/g.Groups*p.columnStride
	return p
}

// inputPatch holds the input of a tile. Output position (t, f) is centred on its position (t, f) times the stride.
func (c *compiler) inputPatch(g geometry, in *operand, tiles tiles) *patch {
	border := graph.Extent{Time: g.Kernel.Time / 2, Frequency: g.Kernel.Frequency / 2}
	return c.patch(in, g.in, tiles.length, g.Stride.Time, border, border, g.kind == simd.BFloat16Pairs)
}

// inputTimes is the number of input times that so many output times span, without the border.
func (g geometry) inputTimes(times int) int { return (times-1)*g.Stride.Time + 1 }

// centre locates a position of a tile's output in its input patch.
func (g geometry) centre(in *patch, position int) int32 {
	return in.offset(position/g.out[2]*g.Stride.Time, position%g.out[2]*g.Stride.Frequency)
}

// window lists a product's terms: for each tap, its offset from the centre in the patch, and its packed weights.
func (g geometry) window(in *patch, weights packing) []simd.Term {
	var terms []simd.Term
	for tap, at := range g.taps() {
		terms = append(terms, weights.terms(tap, in.distance(at.Time, at.Frequency))...)
	}
	return terms
}

// inputSpan is the positions of the input that belong to a tile.
func (g geometry) inputSpan(t tile) (position, count int) {
	first := t.step * g.Stride.Time
	return (t.clip*g.in[1] + first) * g.in[2], min(t.length*g.Stride.Time, g.in[1]-first) * g.in[2]
}

// streams is the memory that the next tile needs.
type streams [2][]float32

func (s streams) part(i, parts int) streams {
	for j, memory := range s {
		s[j] = memory[i*len(memory)/parts : (i+1)*len(memory)/parts]
	}
	return s
}

// convolution computes the output of a tile, whose patch is filled, and tallies it if asked.
type convolution func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams)

// forward returns the fastest convolution of a patch.
func (c *compiler) forward(g geometry, in *patch, tiles tiles, weight *graph.Tensor) convolution {
	packing := g.forwardPacking()
	if g.suitsWinograd() {
		return c.winograd(in, tiles, packing, weight, 1)
	}
	if g.suitsTimePairs() {
		return c.timePairs(g, in, tiles, weight)
	}
	if g.isNarrowDepthwise() {
		return c.narrowDepthwise(g, in, tiles, weight)
	}
	f := c.factors(in, g.inputTimes(tiles.length), packing, weight)
	rows, terms := make([]simd.Row, tiles.length*g.out[2]), g.window(f.input, packing)
	for i := range rows {
		rows[i] = simd.Row{A: g.centre(f.input, i), C: int32(i * g.out[3])}
	}
	return func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams) {
		p := f.product(w, g.inputTimes(t.length), out)
		p.Rows, p.Terms, p.Sum, p.Squares, p.Ahead = rows[:t.length*g.out[2]], terms, tally.sum, tally.dot, ahead
		packing.multiply(w, p)
		tally.added(t.length * g.out[2])
	}
}

// convOp is a [graph.Conv] that is ready to compute tiles.
type convOp struct {
	geometry
	tiles    tiles
	input    *operand
	patch    *patch
	convolve convolution
	output   simd.Matrix
}

// convGeometry keeps the clips of a GRU's input apart, which lets their products be integers.
func (c *compiler) convGeometry(op *graph.Conv) geometry {
	g, readers := c.geometry(op.Filter, op.In.Raw.Shape, op.Out.Shape), c.plan.Readers(op.Out)
	if len(readers) == 0 {
		return g
	}
	if gru, ok := readers[0].(*graph.GRU); ok && c.suitsIntegerGRU(op.Weight) {
		clips, times := gru.Out.Shape[0], gru.Out.Shape[1]
		g.in, g.out, g.kind = graph.Shape{clips, times, 1, g.in[3]}, graph.Shape{clips, times, 1, g.out[3]}, simd.Int16Pairs
	}
	return g
}

func (c *compiler) newConv(op *graph.Conv, tiles tiles) *convOp {
	v := &convOp{geometry: c.convGeometry(op), tiles: tiles, input: c.operand(op.In), output: c.matrix(op.Out)}
	v.patch = c.inputPatch(v.geometry, v.input, tiles)
	c.produce(op, v.input, v.patch, tiles)
	v.convolve = c.forward(v.geometry, v.patch, tiles, op.Weight)
	return v
}

// compute fills out with a tile. Meanwhile it prefetches the next tile of the input, and next.
func (v *convOp) compute(w *worker, out simd.Matrix, t tile, tally *tally, next []float32) {
	v.patch.fill(w, t)
	position, count := v.inputSpan(t)
	v.convolve(w, out, t, tally, streams{v.input.ahead(position+count, (v.tiles.length*v.Stride.Time+v.Kernel.Time/2)*v.in[2]), next})
}

func (c *compiler) conv(op *graph.Conv) {
	if c.plan.Fused(op) {
		return
	}
	tiles := c.convGeometry(op).tiles(1)
	if c.producers[op] != nil && op.Norm == nil && op.Kernel.Time > 1 { // each part computes its first border anew, and no result depends on the parts
		tiles.parts = min(tiles.parts, partsPerThread*c.threads)
	}
	v, finish, bands := c.newConv(op, tiles), c.follow(op, tiles), op.Out.Shape[2]
	sums := c.moments(op.Norm != nil, tiles.parts, v.out[3])
	c.stage(tiles.parts, func(w *worker, part int) {
		tally := sums.start(w, part)
		for t := range tiles.of(part) {
			v.compute(w, v.output.From(t.start*bands), t, tally, span(v.output, (t.start+t.length)*bands, tiles.length*bands))
			finish(w, t)
		}
		tally.flush()
	})
	c.norm(op.Norm, sums, op.Out.Size()/v.out[3])
}
