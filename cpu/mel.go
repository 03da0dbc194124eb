package cpu

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// framesPerLoad is the number of frames whose samples are arranged at once.
const framesPerLoad = 4 * batch

const bandsPerGroup = 4

// melOp is a [graph.Mel] with its scratch memory.
type melOp struct {
	*graph.Mel
	frames, bands int
	// samples has a row for each sample of a hop and a column for each hop, so the nth samples of successive frames are adjacent.
	samples             private
	hops                int // its stride
	signal, window      private
	spectrum, tapers    private
	weights, terms      private
	groupEnds, energies private
	groupRows           []simd.Row
}

func (c *compiler) mel(op *graph.Mel) {
	const points = graph.MaxWindow / 2
	m := &melOp{Mel: op, frames: op.Out.Shape[1], bands: op.Out.Shape[2], groupRows: rowTable(bandsPerGroup, 1, batch)}
	m.hops = pitch(framesPerLoad + roundUp(graph.MaxWindow/op.Hop, 8))
	m.samples, m.signal, m.window = c.reserve(op.Hop*m.hops), c.reserve(op.Hop*m.hops), c.reserve(graph.MaxWindow)
	m.spectrum, m.tapers = c.reserve(graph.MaxWindow*batch), c.reserve(graph.MaxWindow)
	// A bin lies in two triangles, and so in at most two groups.
	m.weights, m.terms = c.reserve(2*(points+1)*bandsPerGroup), c.reserve(2*(points+1)*2)
	m.groupEnds, m.energies = c.reserve(ceilDiv(m.bands, bandsPerGroup)), c.reserve(m.bands*batch)

	rows, out := graph.Cast[graph.MelRow](c.floats(op.Rows)), c.matrix(op.Out)
	read := reflector(c, op, func(to, from []float32) { copy(to, from) })
	if op.Audio.Type == graph.Int16 {
		read = reflector(c, op, func(to []float32, from []int16) { f32.Int16ToFloat32Scale(to, from, 1) })
	}
	c.stage(len(rows), func(w *worker, i int) {
		row := rows[i]
		f := fft{m.spectrum.in(w), row.FFTSize(), op.Power}
		window := m.window.zeroed(w)[:f.size]
		raisedCosine(window[:int(row.Window)], op.WindowMean())
		w.Transpose(size(4, f.size/4), matrix(m.tapers.in(w), 4), matrix(window, f.size/4))
		m.layTriangles(w, row, f)
		for first := 0; first < m.frames; first += framesPerLoad {
			frames := min(framesPerLoad, m.frames-first)
			signal := m.signal.in(w)[:(roundUp(frames, batch)+roundUp((f.size-1)/m.Hop, 8))*m.Hop]
			read(w, signal, int(row.Clip), first*m.Hop-int(row.Window)/2)
			w.Transpose(size(len(signal)/m.Hop, m.Hop), matrix(m.samples.in(w), m.hops), matrix(signal, m.Hop))
			for frame := 0; frame < frames; frame += batch {
				m.taper(w, f, frame)
				f.finish(w)
				w.Transpose(size(m.bands, min(batch, frames-frame)), out.From(i*m.frames+first+frame), m.project(w))
			}
		}
	})
}

// reflector returns a function that reads a clip from any sample on. The clip is reflected once at each end, and
// holds its last value beyond that, where no frame reaches.
func reflector[T int16 | float32](c *compiler, op *graph.Mel, convert func(to []float32, from []T)) func(w *worker, into []float32, clip, first int) {
	const piece = 1024
	all, stored, length := elements[T](c, op.Audio), op.Audio.Shape[1], op.Audio.Shape[1]
	load := func(_ *worker, to []float32, from []T) { convert(to, from[:len(to)]) }
	sample := func(from []T) float32 { return float32(from[0]) }
	if op.Power {
		plain, weights := c.reserve(piece+1), slices.Concat(slices.Repeat([]float32{-graph.Emphasis}, piece), slices.Repeat([]float32{1}, piece), make([]float32, piece))
		length, sample = stored-1, func(from []T) float32 { return float32(from[1]) - graph.Emphasis*float32(from[0]) }
		load = func(w *worker, to []float32, from []T) {
			for done := 0; done < len(to); done += piece {
				x := plain.in(w)[:min(piece, len(to)-done)+1]
				convert(x, from[done:][:len(x)])
				w.Blend(size(1, len(x)-1), flat(to[done:]), flat(x), flat(x[1:]), weights, weights[piece:], weights[2*piece:])
			}
		}
	}
	return func(w *worker, into []float32, clip, first int) {
		samples := all[clip*stored:][:stored]
		start := max(0, -first)
		end := max(start, min(len(into), length-first))
		for i := range start {
			into[i] = sample(samples[min(-first-i, length-1):])
		}
		load(w, into[start:end], samples[first+start:])
		for i := end; i < len(into); i++ {
			into[i] = sample(samples[max(0, 2*(length-1)-first-i):])
		}
	}
}

func raisedCosine(window []float32, mean float64) {
	rotation, phase := cmplx.Rect(1, 2*math.Pi/float64(len(window)-1)), complex(1, 0)
	for i := range window {
		window[i] = float32(mean - (1-mean)*real(phase))
		phase *= rotation
	}
}

// taper windows a batch of frames, and splits them once. Magnitudes do not change with a delay, so the window comes
// first and all the zeros after it.
func (m *melOp) taper(w *worker, f fft, frame int) {
	samples, quarter := matrix(m.samples.in(w), m.hops), f.size/4
	for n := 0; n < quarter; {
		var x [4]simd.Matrix
		count := quarter - n
		for i := range x {
			hop, within := (i*quarter+n)/m.Hop, (i*quarter+n)%m.Hop
			x[i], count = samples.At(within, frame+hop), min(count, m.Hop-within)
		}
		q := f.quarters(f.size, n)
		w.Split(size(count, batch), q[0], q[1], q[2], q[3], x[0], x[1], x[2], x[3], matrix(m.tapers.in(w), 4).From(n))
		n += count
	}
}

// layTriangles lists, for each group of bands, the bins that it covers and its weights for them.
func (m *melOp) layTriangles(w *worker, row graph.MelRow, f fft) {
	weights, terms, ends := m.weights.in(w), graph.Cast[simd.Term](m.terms.in(w))[:0], graph.Cast[int32](m.groupEnds.in(w))
	rate, binsPerHertz := float64(row.Rate), float64(f.size)/float64(m.SampleRate)/math.Exp2(float64(row.Octaves))
	gain := float64(row.Gain) * rate / float64(m.SampleRate) * float64(row.Window) / float64(f.size)
	axis := func(bin float64) float64 { return bin } // on which the triangles are straight
	if m.Power {
		gain, axis = float64(row.Gain)*float64(row.Gain), func(bin float64) float64 { return math.Log(700*binsPerHertz + bin) }
	}
	for group := range ends {
		var corners, places [bandsPerGroup + 2]float64 // in bins, and on the axis
		for i := range corners {
			corners[i] = 700 * (math.Pow(1+rate/2/700, float64(group*bandsPerGroup+i)/float64(m.bands+1)) - 1) * binsPerHertz
			places[i] = axis(corners[i])
		}
		bands, above := min(bandsPerGroup, m.bands-group*bandsPerGroup), 1
		for bin := int(corners[0]) + 1; bin <= f.size/2 && float64(bin) < corners[bands+1]; bin++ {
			for corners[above] <= float64(bin) {
				above++
			}
			var shares [bandsPerGroup + 2]float32 // by the corner at which a triangle peaks
			rise := (axis(float64(bin)) - places[above-1]) / (places[above] - places[above-1])
			shares[above-1], shares[above] = float32(gain*(1-rise)), float32(gain*rise)
			copy(weights[len(terms)*bandsPerGroup:], shares[1:][:bandsPerGroup])
			terms = append(terms, simd.Term{A: int32(len(terms) * bandsPerGroup), B: int32(f.rowOf(bin) * batch)})
		}
		ends[group] = int32(len(terms))
	}
}

// project weights the spectrum by the triangles. The result has a row for each band.
func (m *melOp) project(w *worker) simd.Matrix {
	energies, terms, start := matrix(m.energies.in(w), batch), graph.Cast[simd.Term](m.terms.in(w)), int32(0)
	for group, end := range graph.Cast[int32](m.groupEnds.in(w)) {
		band := group * bandsPerGroup
		w.Multiply(simd.Product{
			A: m.weights.in(w), B: m.spectrum.in(w), C: energies.From(band).Data,
			Rows: m.groupRows[:min(bandsPerGroup, m.bands-band)], Terms: terms[start:end], Columns: batch,
		})
		start = end
	}
	return energies
}
