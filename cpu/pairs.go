package cpu

import (
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// A product of pairs does twice the work of one in float32, on words that hold two terms of the same sum. Where the
// sum runs over channels, those are simply neighbours.

// folded computes the weights' gradient from patches of bfloat16. That sum runs over positions, so it pairs each time in
// the first half of a tile with one in the second, and then treats the tile as half as long.
func (c *compiler) folded(g geometry, input, dOut *patch, times int, packing packing) correlation {
	inside := *dOut
	inside.before.Time, inside.after.Time = 0, 0
	half := ceilDiv(times, 2)
	x, d := c.patchLike(*input, g.inputTimes(half), false), c.patchLike(inside, half, false)
	correlate := g.correlation(x, d, half, packing)
	return func(w *worker, sum []float32, t tile, ahead streams) {
		half := ceilDiv(t.length, 2)
		x.fold(w, input.matrix(w, 0), g.inputTimes(half), half*g.Stride.Time, g.inputTimes(t.length))
		d.fold(w, dOut.matrix(w, dOut.distance(dOut.before.Time, 0)), half, half, t.length)
		t.length = half
		correlate(w, sum, t, ahead)
	}
}

// fold fills some times. Each is paired with the one that comes so much later, or with zeros past the last of all.
func (p *patch) fold(w *worker, from simd.Matrix, times, later, all int) {
	out, pairs := p.matrix(w, 0), max(0, p.positions(all-later))
	if pairs > 0 {
		w.Interleave(size(pairs, p.channels), out, from, from.From(later*p.width))
	}
	if rest := p.positions(times) - pairs; rest > 0 {
		w.Interleave(size(rest, p.channels), out.From(pairs), from.From(pairs), none)
	}
}

// leastIntegerWork is the multiplications per output time from which a convolution uses integers. Each one that
// does adds about the same error to a network's scores, so only those that save much time are worth it.
// Tests lower it.
var leastIntegerWork = 100_000

// suitsIntegers also rules out linear layers. Their tiles span clips, so one clip would affect another's scale.
func (g geometry) suitsIntegers() bool {
	inputs := g.InputsPerOutput(g.in[3])
	return inputs%runChannels == 0 && g.in[2] > 1 && g.Kernel.Area()*inputs*g.out[2]*g.out[3] >= leastIntegerWork
}

// integer convolves in int16, which keeps several more bits than bfloat16. Each column of the weights has its own
// scale, and each tile of the input.
func (c *compiler) integer(g geometry, in *patch, tiles tiles, weight *graph.Tensor) convolution {
	packing, integers := g.forwardPacking(), c.patchLike(*in, g.inputTimes(tiles.length), true)
	units, scale := c.units(packing, weight), c.reserve(packing.columns)
	in.peaks = c.reserve(in.channels)
	convolve := g.direct(integers, tiles, c.packIn(units, packing, weight), scale)
	return func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams) {
		peak := math.Float32frombits(slices.Max(graph.Cast[uint32](in.peaks.in(w))))
		unit := max(peak/math.MaxInt16, leastUnit)
		w.Quantise(size(in.positions(g.inputTimes(t.length)), in.channels), integers.matrix(w, 0), in.matrix(w, 0), 1/unit)
		fill(scale.in(w), unit)
		w.Mul(size(1, packing.columns), flat(scale.in(w)), flat(scale.in(w)), flat(units.in(w)))
		convolve(w, out, t, tally, ahead)
	}
}

// leastUnit keeps numbers that are all zero from dividing by zero.
const leastUnit = 0x1p-100

// units adds a stage that finds what 1 stands for in each column of integer weights. Like the unit of a tile, it is
// NaN or infinite if one of its numbers is, and so are the results.
func (c *compiler) units(p packing, weight *graph.Tensor) persistent {
	units, plain := persistent(c.persistent.take(p.columns)), c.floats(weight)
	c.prepare(weight, p.columns, max(1, chunk/p.columnStride), func(w *worker, from, to int) {
		for j := from; j < to; j++ {
			units.in(w)[j] = max(p.unit(plain[j*p.columnStride:]), leastUnit)
		}
	})
	return units
}

// runChannels is the channels in a run of integer terms.
const runChannels = 2 * simd.IntegerRun

// unit is the smallest step for which each weight of a column fits 16 bits, and each run's sum fits 32 whatever the input is.
func (p packing) unit(column []float32) float32 {
	var largest, heaviest uint32 // as bits, in which magnitudes keep their order and NaN comes last
	for tap := range p.taps {
		for first := 0; first < p.channels; first += runChannels {
			var total float32
			for channel := first; channel < first+runChannels; channel++ {
				magnitude := math.Float32bits(column[channel*p.channelStride+tap]) &^ (1 << 31)
				total, largest = total+math.Float32frombits(magnitude), max(largest, magnitude)
			}
			heaviest = max(heaviest, math.Float32bits(total))
		}
	}
	return max(math.Float32frombits(largest)/math.MaxInt16, math.Float32frombits(heaviest)/(math.MaxUint16-runChannels))
}
