package cpu

import "github.com/resct/resct-gpu/internal/simd"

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
