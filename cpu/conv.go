package cpu

import (
	"iter"

	"github.com/resct/resct-gpu/cpu/internal/simd"
	"github.com/resct/resct-gpu/graph"
)

// A convolution works through tiles of output times. It loads the input of each into a patch, transformed, and
// multiplies straight from there, while the next tile's memory is fetched.

// tileElements is the size of a tile, input and output together: an eighth of a usual second-level cache, which also
// holds the patches, the weights and the next tile. Tests shrink it.
var tileElements = 32 << 10

// geometry is the shapes of a convolution.
type geometry struct {
	graph.Filter
	in, out graph.Shape
}

// tiles makes tiles of a multiple of eight positions, the height of a product, with at least so many positions in a
// part.
func (g geometry) tiles(positions int) tiles {
	perTime := g.Stride.Time*g.in[2]*g.in[3] + g.out[2]*g.out[3]
	times := max(1, tileElements/perTime)
	for times*g.out[2]%8 != 0 {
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
	if g.Depthwise {
		return transposed(g.out[3], 1, g.Kernel.Area())
	}
	return transposed(g.out[3], g.in[3], g.Kernel.Area())
}

// inputPatch holds the input of a tile. Output position (t, f) is centred on its position (t, f) times the stride.
func (c *compiler) inputPatch(g geometry, in *operand, tiles tiles) *patch {
	border := graph.Extent{Time: g.Kernel.Time / 2, Frequency: g.Kernel.Frequency / 2}
	return c.patch(in, g.in, g.inputTimes(tiles.length), border, border)
}

// inputTimes is the times of the input from the centre of one output to that of the last of some.
func (g geometry) inputTimes(times int) int { return (times-1)*g.Stride.Time + 1 }

// centre locates a position of a tile's output in its input patch.
func (g geometry) centre(in *patch, position int) int32 {
	return in.offset(position/g.out[2]*g.Stride.Time, position%g.out[2]*g.Stride.Frequency)
}

// window pairs what surrounds a centre in the input patch with its packed weights.
func (g geometry) window(in *patch) []simd.Term {
	var terms []simd.Term
	weights := g.forwardPacking()
	for tap, at := range g.taps() {
		for channel := range weights.channels {
			terms = append(terms, simd.Term{A: in.distance(at.Time, at.Frequency) + int32(channel), B: weights.offset(tap, channel)})
		}
	}
	return terms
}

// inputSpan is the positions of the input that belong to a tile.
func (g geometry) inputSpan(t tile) (position, count int) {
	first := t.step * g.Stride.Time
	return (t.clip*g.in[1] + first) * g.in[2], min(t.length*g.Stride.Time, g.in[1]-first) * g.in[2]
}

func (c *compiler) conv(op *graph.Conv) {
	g := geometry{op.Filter, op.In.Raw.Shape, op.Out.Shape}
	tiles, bands, channels := g.tiles(1), g.out[2], g.out[3]
	in, out := c.operand(op.In), c.matrix(op.Out)
	patch := c.inputPatch(g, in, tiles)
	rows, terms := make([]simd.Row, tiles.length*bands), g.window(patch)
	for i := range rows {
		rows[i] = simd.Row{A: g.centre(patch, i), C: int32(i * channels)}
	}
	sums := c.moments(op.Norm != nil, tiles.parts, channels)

	weights := c.pack(g.forwardPacking(), op.Weight)
	c.stage(tiles.parts, func(w *worker, part int) {
		input, tally := patch.open(w), sums.start(w, part)
		for t := range tiles.of(part) {
			patch.fill(w, t.clip, t.step*g.Stride.Time, g.inputTimes(t.length))
			position, count := g.inputSpan(t)
			w.Multiply(simd.Product{
				A: input, B: weights.in(w), C: out.From(t.start * bands).Data, Sum: tally.sum, Squares: tally.dot,
				Rows: rows[:t.length*bands], Terms: terms, Columns: channels, Depthwise: g.Depthwise,
				Ahead: [2][]float32{
					span(in.raw, position+count, (tiles.length*g.Stride.Time+g.Kernel.Time/2)*g.in[2]),
					span(out, (t.start+t.length)*bands, len(rows)),
				},
			})
			tally.added(t.length * bands)
		}
		tally.flush()
	})
	c.norm(op.Norm, sums, op.Out.Size()/channels)
}
