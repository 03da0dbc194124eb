package graphtest

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

func (o *oracle) mel(op *graph.Mel) {
	audio, rows := o.load(op.Audio), o.load(op.Rows)
	samples, frames, bands := op.Audio.Shape[1], op.Out.Shape[1], op.Out.Shape[2]
	var out []float64
	for row := range slices.Chunk(rows, graph.MelRowSize) {
		clip, gain, rate, length := audio[int(row[0])*samples:][:samples], row[1], row[2], int(row[3])
		size := graph.MelRow{Window: float32(length)}.FFTSize()
		top := 2595 * math.Log10(1+rate/2/700)
		edge := tabulate(bands+2, func(i int) float64 { return 700 * (math.Pow(10, top*float64(i)/float64(bands+1)/2595) - 1) })
		mean, exponent, axis := 0.54, 1.0, func(hertz float64) float64 { return hertz }
		if op.Power {
			clip = tabulate(samples-1, func(n int) float64 { return clip[n+1] - graph.Emphasis*clip[n] })
			mean, exponent, axis = 0.5, 2, func(hertz float64) float64 { return math.Log1p(hertz / 700) }
			gain, edge = gain*gain, apply(axis, edge)
		} else {
			gain *= rate / float64(op.SampleRate) * float64(length) / float64(size)
		}
		place := tabulate(size/2+1, func(bin int) float64 { return axis(float64(bin*op.SampleRate) / float64(size) * math.Exp2(row[4])) })

		for frame := range frames {
			windowed := make([]complex128, size)
			for n := range length {
				at := frame*op.Hop - length/2 + n
				at = min(max(at, -at), 2*(len(clip)-1)-at)
				windowed[n] = complex(clip[at]*(mean-(1-mean)*math.Cos(2*math.Pi*float64(n)/float64(length-1))), 0)
			}
			spectrum := fourier(windowed)
			magnitude := tabulate(size/2+1, func(bin int) float64 { return math.Pow(cmplx.Abs(spectrum[bin]), exponent) })
			for band := range bands {
				out = append(out, gain*total(len(magnitude), func(bin int) float64 {
					rise, fall := (place[bin]-edge[band])/(edge[band+1]-edge[band]), (edge[band+2]-place[bin])/(edge[band+2]-edge[band+1])
					return max(0, min(rise, fall)) * magnitude[bin]
				}))
			}
		}
	}
	o.put("Out", op.Out, out)
}

// fourier is the textbook recursive transform of a power-of-two length.
func fourier(x []complex128) []complex128 {
	half := len(x) / 2
	if half == 0 {
		return x
	}
	even, odd := make([]complex128, half), make([]complex128, half)
	for i := range half {
		even[i], odd[i] = x[2*i], x[2*i+1]
	}
	even, odd = fourier(even), fourier(odd)
	for k := range half {
		turned := odd[k] * cmplx.Rect(1, -math.Pi*float64(k)/float64(half))
		even[k], odd[k] = even[k]+turned, even[k]-turned
	}
	return append(even, odd...)
}

func (o *oracle) decibels(op *graph.Decibels) {
	in, partners, share, size := o.load(op.In), o.load(op.Partners), o.load(op.Share), op.In.Shape[1:].Size()
	var out []float64
	for row := range op.In.Shape[0] {
		levels := tabulate(size, func(i int) float64 {
			magnitude := in[row*size+i]
			if partners != nil {
				magnitude = share[0]*magnitude + (1-share[0])*in[int(partners[row])*size+i]
			}
			return min(max(20*math.Log10(magnitude), graph.MinDecibels), graph.MaxDecibels)
		})
		low, high := slices.Min(levels), slices.Max(levels)
		out = append(out, apply(func(x float64) float64 { return 2*(x-low)/(high-low+graph.DecibelEpsilon) - 1 }, levels)...)
	}
	o.put("Out", op.Out, out)
}
