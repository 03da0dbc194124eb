package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// A MobileNet's largest maps have one octet of channels, which is half a vector. Neighbouring positions of such a map
// are adjacent in memory, so a few of them can pose as one wide position whose weights repeat.

// abreast is the number of positions that pose as one.
const abreast = 4

const abreastWidth = abreast * graph.Octet

// repeated holds a transform's vectors, each several times.
type repeated [3][abreastWidth]float32

func (r *repeated) set(i int, octet []float32) []float32 {
	if octet == nil {
		return nil
	}
	for first := 0; first < abreastWidth; first += graph.Octet {
		*(*[graph.Octet]float32)(r[i][first:]) = [graph.Octet]float32(octet)
	}
	return r[i][:]
}

// activateNarrow is [worker.activate], and faster on one octet of channels.
func (w *worker) activateNarrow(a graph.Activation, all simd.Size, out, x, add simd.Matrix, scale, shift, gate []float32) {
	isDense := func(m simd.Matrix) bool { return m.Data == nil || m.Stride() == graph.Octet }
	if all.Columns == graph.Octet && all.Rows%abreast == 0 && isDense(out) && isDense(x) && isDense(add) {
		all, out, x, add = size(all.Rows/abreast, abreastWidth), out.Strided(abreastWidth), x.Strided(abreastWidth), add.Strided(abreastWidth)
		scale, shift, gate = w.repeated.set(0, scale), w.repeated.set(1, shift), w.repeated.set(2, gate)
	}
	w.activate(a, all, out, x, add, scale, shift, gate)
}

func (g geometry) isNarrowDepthwise() bool {
	return g.Depthwise && g.out[3] == graph.Octet && g.Stride.Frequency == 1 && g.out[2]%abreast == 0
}

func (c *compiler) narrowDepthwise(g geometry, in *patch, tiles tiles, weight *graph.Tensor) convolution {
	packing := g.forwardPacking()
	packing.groups, packing.columns, packing.groupStride = abreast, abreastWidth, 0
	weights, terms := c.pack(packing, weight), g.window(in, packing)
	rows := make([]simd.Row, tiles.length*g.out[2]/abreast)
	for i := range rows {
		rows[i] = simd.Row{A: g.centre(in, i*abreast), C: int32(i * abreastWidth)}
	}
	return func(w *worker, out simd.Matrix, t tile, tally *tally, ahead streams) {
		w.Multiply(simd.Product{
			Kind: simd.Depthwise, A: in.memory.in(w), B: weights.in(w), C: out.Data, Half: out.Half,
			Rows: rows[:t.length*g.out[2]/abreast], Terms: terms, Columns: abreastWidth, Ahead: ahead,
		})
		tally.add(w, out, out, t.length*g.out[2])
	}
}
