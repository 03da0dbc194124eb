package graphtest

import (
	"math"

	"github.com/resct/resct-gpu/graph"
)

// products calls visit with the input, weight and output index of every product in a convolution.
func products(f graph.Filter, in, out graph.Shape, visit func(input, weight, output int)) {
	inputs := in[3]
	if f.Depthwise {
		inputs = 1
	}
	for position := range out[0] * out[1] * out[2] {
		clip, time, frequency := position/(out[1]*out[2]), position/out[2]%out[1], position%out[2]
		for tap := range f.Kernel.Area() {
			t := time*f.Stride.Time + tap%f.Kernel.Time - f.Kernel.Time/2
			q := frequency*f.Stride.Frequency + tap/f.Kernel.Time - f.Kernel.Frequency/2
			if t < 0 || t >= in[1] || q < 0 || q >= in[2] {
				continue
			}
			for channel := range out[3] {
				first := ((clip*in[1]+t)*in[2] + q) * in[3]
				if f.Depthwise {
					first += channel
				}
				for c := range inputs {
					visit(first+c, (channel*inputs+c)*f.Kernel.Area()+tap, position*out[3]+channel)
				}
			}
		}
	}
}

func (o *oracle) factors(f graph.Filter, values []float64) []float64 {
	if !o.roundsFactors || f.Depthwise {
		return values
	}
	return apply(func(x float64) float64 { return float64(graph.RoundToBFloat16(float32(x))) }, values)
}

func (o *oracle) conv(op *graph.Conv) {
	in, weight := o.factors(op.Filter, o.value(op.In)), o.factors(op.Filter, o.load(op.Weight))
	out := make([]float64, op.Out.Size())
	products(op.Filter, op.In.Raw.Shape, op.Out.Shape, func(i, w, j int) { out[j] += in[i] * weight[w] })
	out = o.putCoarse("Out", op.Out, out)
	if op.Norm != nil {
		o.norm(op.Norm, out)
	}
}

func (o *oracle) convGrad(op *graph.ConvGrad) {
	in, weight := o.factors(op.Filter, o.value(op.In)), o.factors(op.Filter, o.load(op.Weight))
	dOut := o.factors(op.Filter, o.cotangent(op.Out))
	dIn, dWeight := make([]float64, len(in)), make([]float64, len(weight))
	copy(dIn, o.load(op.Add))
	products(op.Filter, op.In.Raw.Shape, op.Out.D.Shape, func(i, w, j int) {
		dIn[i] += dOut[j] * weight[w]
		dWeight[w] += dOut[j] * in[i]
	})
	o.putCoarse("DWeight", op.DWeight, dWeight)
	o.unwind(op.In, op.Unwind, op.DIn, dIn)
}

func (o *oracle) cotangent(c graph.Cotangent) []float64 {
	d, raw, scale, slope, offset := o.load(c.D), o.load(c.Raw), o.load(c.Scale), o.load(c.Slope), o.load(c.Offset)
	if raw == nil {
		return d
	}
	return tabulate(len(d), func(i int) float64 {
		channel := i % len(scale)
		return scale[channel]*d[i] + slope[channel]*raw[i] + offset[channel]
	})
}

func (o *oracle) norm(n *graph.Norm, raw []float64) {
	weight, bias := o.load(n.Weight), o.load(n.Bias)
	channels := len(weight)
	count := len(raw) / channels
	average := func(f func(x float64, channel int) float64) []float64 {
		return tabulate(channels, func(c int) float64 {
			return total(count, func(i int) float64 { return f(raw[i*channels+c], c) }) / float64(count)
		})
	}
	mean := average(func(x float64, _ int) float64 { return x })
	variance := average(func(x float64, c int) float64 { return (x - mean[c]) * (x - mean[c]) })
	inverse := tabulate(channels, func(c int) float64 { return 1 / math.Sqrt(variance[c]+float64(n.Epsilon)) })

	o.emit(result{name: "Mean", tensor: n.Mean, values: mean, magnitude: rootMeanSquare(raw)})
	o.put("InverseDeviation", n.InverseDeviation, inverse)
	o.put("Scale", n.Scale, tabulate(channels, func(c int) float64 { return weight[c] * inverse[c] }))
	o.put("Shift", n.Shift, tabulate(channels, func(c int) float64 { return bias[c] - mean[c]*weight[c]*inverse[c] }))
	if n.RunningMean == nil {
		return
	}
	follow := func(name string, running *graph.Tensor, batch []float64, factor float64) {
		old := o.load(running)
		o.put(name, running, tabulate(channels, func(c int) float64 {
			return old[c] + float64(n.Momentum)*(factor*batch[c]-old[c])
		}))
	}
	follow("RunningMean", n.RunningMean, mean, 1)
	follow("RunningVariance", n.RunningVariance, variance, float64(count)/float64(max(count-1, 1)))
}

func (o *oracle) normGrad(n *graph.NormGrad, raw, d []float64) {
	mean, inverse, scale := o.load(n.Mean), o.load(n.InverseDeviation), o.load(n.Scale)
	channels := len(mean)
	count := len(raw) / channels
	m, magnitude := float64(count), rootMeanSquare(d)*math.Sqrt(float64(count))
	emit := func(name string, t *graph.Tensor, magnitude float64, f func(c int) float64) []float64 {
		return o.emit(result{name: name, tensor: t, values: tabulate(channels, f), magnitude: magnitude})
	}

	dBias := emit("DBias", n.DBias, magnitude, func(c int) float64 {
		return total(count, func(i int) float64 { return d[i*channels+c] })
	})
	dWeight := emit("DWeight", n.DWeight, magnitude, func(c int) float64 {
		return total(count, func(i int) float64 { return d[i*channels+c] * (raw[i*channels+c] - mean[c]) * inverse[c] })
	})
	slope := emit("Slope", n.Slope, 0, func(c int) float64 { return -scale[c] * inverse[c] * dWeight[c] / m })
	emit("Offset", n.Offset, 0, func(c int) float64 { return -scale[c]*dBias[c]/m - slope[c]*mean[c] })
}
