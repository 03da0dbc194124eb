package onnx

import (
	"math"
	"math/bits"

	"github.com/resct/resct-gpu/graph"
)

// mel computes the Fourier transform of size N = P·Q as two matrix products (Cooley and Tukey), which every runtime
// does quickly and accurately, unlike its STFT. Sample p·Q + q goes to bin j + P·k. The bin at half the rate is left
// out, since no band weights it.
func (t *translator) mel(op *graph.Mel) string {
	size, frames, bands := t.row.FFTSize(), op.Out.Shape[1], op.Out.Shape[2]
	p := 1 << (bits.Len(uint(size-1)) / 2)
	q := size / p

	first := table(2*p, p, func(row, column int) float64 { return twiddle(row%2, row/2*column, p) })
	second := table(p*q, 2*q, func(row, column int) float64 {
		bin, imaginary := row/q+p*(row%(q/2)), row%q/(q/2)
		return twiddle(imaginary-column/q, bin*(column%q), size)
	})
	weigh := t.bandWeights(op)
	weights := table(bands, size/2, func(band, column int) float64 { return weigh(band, column/(q/2)+p*(column%(q/2))) })

	x := t.reshape(t.windowed(op), 1, p, q*frames)
	x = t.node("MatMul", t.floats("fourier.first", first, 2*p, p), x)                                    // [j, part, q, frame]
	x = t.node("MatMul", t.floats("fourier.second", second, p, q, 2*q), t.reshape(x, 1, p, 2*q, frames)) // [j, part, k, frame]
	x = t.node("ReduceSum", t.reshape(t.node("Mul", x, x), p, 2, q/2*frames), t.integers(1))
	if !op.Power {
		x = t.node("Sqrt", x)
	}
	x = t.node("MatMul", t.floats("mel", weights, bands, size/2), t.reshape(x, 1, size/2, frames))
	return t.transpose(x, 0, 2, 1)
}

// twiddle is the real part of exp(−2πi·n/size)/i^quarters: for 1, the imaginary part, and for −1, its negative.
func twiddle(quarters, n, size int) float64 {
	return math.Cos(2*math.Pi*float64(n%size)/float64(size) + math.Pi/2*float64(quarters))
}

// windowed returns [clip, sample, frame], with zeros after the window up to the size of the transform.
func (t *translator) windowed(op *graph.Mel) string {
	size, length := t.row.FFTSize(), int(t.row.Window)
	window := table(size, 1, func(n, _ int) float64 {
		if n >= length {
			return 0
		}
		return op.WindowMean() - (1-op.WindowMean())*twiddle(0, n, length-1)
	})
	audio := t.plain(op.Audio)
	if op.Power {
		from := func(first int) string { return t.slice(audio, first, op.Audio.Shape[1]-1, 1) }
		audio = t.node("Sub", from(1), t.node("Mul", from(0), t.scalar(graph.Emphasis)))
	}
	padded := t.nodeWith("Pad", attributes{"mode": "reflect"}, audio, t.integers(0, length/2, 0, length/2))
	return t.node("Mul", t.framed(padded, size, op.Hop, op.Out.Shape[1]), t.floats("window", window, size, 1))
}

// framed cuts [clip, sample] into [clip, sample, frame]. With a column for each hop, a frame is some neighbouring
// columns, so a runtime copies whole rows. Gathering single samples takes far longer.
func (t *translator) framed(audio string, size, hop, frames int) string {
	spanned := (size + hop - 1) / hop
	columns := frames + spanned - 1
	audio = t.slice(t.node("Pad", audio, t.integers(0, 0, 0, size+2*hop)), 0, columns*hop, 1)
	hops, parts := t.transpose(t.reshape(audio, 1, columns, hop), 0, 2, 1), make([]string, spanned)
	for i := range parts {
		parts[i] = t.slice(hops, i, frames, 2)
	}
	return t.slice(t.nodeWith("Concat", attributes{"axis": 1}, parts...), 0, size, 1)
}

func (t *translator) bandWeights(op *graph.Mel) func(band, bin int) float64 {
	size, bands, shift := float64(t.row.FFTSize()), op.Out.Shape[2], math.Exp2(float64(t.row.Octaves))
	gain, axis := float64(t.row.Window)/size, func(hertz float64) float64 { return hertz } // on which the triangles are straight
	if op.Power {
		gain, axis = float64(t.row.Gain)*float64(t.row.Gain), func(hertz float64) float64 { return math.Log1p(hertz / 700) }
	}
	edges := make([]float64, bands+2)
	for i := range edges {
		edges[i] = axis(700 * math.Expm1(math.Log1p(float64(t.row.Rate)/2/700)*float64(i)/float64(bands+1)))
	}
	return func(band, bin int) float64 {
		low, peak, high, at := edges[band], edges[band+1], edges[band+2], axis(float64(bin*op.SampleRate)/size*shift)
		return max(0, min((at-low)/(peak-low), (high-at)/(high-peak))) * gain
	}
}

func table(rows, columns int, element func(row, column int) float64) []float32 {
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = float32(element(i/columns, i%columns))
	}
	return values
}

func (t *translator) decibels(magnitudes string) string {
	const belowRange = 1e-10 // keeps infinity out of runtimes that assume there is none
	levels := t.node("Mul", t.node("Log", t.node("Max", magnitudes, t.scalar(belowRange))), t.scalar(20/math.Ln10))
	levels = t.node("Clip", levels, t.scalar(graph.MinDecibels), t.scalar(graph.MaxDecibels))
	wholeClip := attributes{"axes": []int{1, 2}}
	above := t.node("Sub", levels, t.nodeWith("ReduceMin", wholeClip, levels))
	span := t.node("Add", t.nodeWith("ReduceMax", wholeClip, above), t.scalar(graph.DecibelEpsilon))
	return t.node("Sub", t.node("Div", t.node("Mul", above, t.scalar(2)), span), t.scalar(1))
}
