package graphtest

import "github.com/resct/resct-gpu/graph"

// gated returns a GLU's input and its linear layer's output, and for each of their elements the element of the pooled
// map that it goes to, with its share in it. The share is 0 for what is dropped or fills no window.
func (o *oracle) gated(op *graph.GLU) (x, y, shares []float64, targets []int) {
	x = o.value(op.In)
	y = linear(o.asHalf(x), o.asHalf(o.load(op.Weight)), o.load(op.Bias))
	shares, targets = o.mask(op.Mask, len(x)), make([]int, len(x))
	in, out := op.In.Raw.Shape, op.Out.Shape
	for i := range x {
		clip, time, frequency := i/in[1:].Size(), i/in[2:].Size()%in[1]/op.Pool.Time, i/in[3]%in[2]/op.Pool.Frequency
		if time >= out[1] || frequency >= out[2] {
			shares[i] = 0
			continue
		}
		shares[i] /= float64(op.Pool.Area())
		targets[i] = ((clip*out[1]+time)*out[2]+frequency)*out[3] + i%in[3]
	}
	return x, y, shares, targets
}

func (o *oracle) glu(op *graph.GLU) {
	x, y, shares, targets := o.gated(op)
	out := sums("Out", op.Out, op.Out.Size())
	for i, target := range targets {
		out.add(target, shares[i]*y[i]*sigmoid(x[i]))
	}
	o.emit(out)
}

func (o *oracle) gluGrad(op *graph.GLUGrad) {
	x, y, shares, targets := o.gated(op.Forward)
	d, weight, channels := o.load(op.D), o.asHalf(o.load(op.Forward.Weight)), op.DBias.Size()
	dLinear := o.putCoarse("DLinear", op.DLinear, tabulate(len(x), func(i int) float64 { return d[targets[i]] * shares[i] * sigmoid(x[i]) }))
	dIn, dBias := sums("DIn", op.DIn, len(x)), sums("DBias", op.DBias, channels)
	for i, term := range dLinear {
		channel := i % channels
		dBias.add(channel, term)
		dIn.add(i, term*y[i]*(1-sigmoid(x[i])))
		for k := range channels {
			dIn.add(i-channel+k, term*weight[channel*channels+k])
		}
	}
	o.emit(dBias)
	o.backwardEpilogue(op.Forward.In, op.BackwardEpilogue, dIn)
}

func (o *oracle) modulate(op *graph.Modulate) {
	in, shape := o.load(op.In), op.In.Shape
	spread := func(m graph.Margins) []float64 {
		if m.ByTime == nil {
			return make([]float64, len(in))
		}
		byTime, byFeature, features := o.load(m.ByTime), o.load(m.ByFeature), shape[2:].Size()
		return tabulate(len(in), func(i int) float64 { return byTime[i/features] + byFeature[i/shape[1:].Size()*features+i%features] })
	}
	gain, offset := spread(op.Gain), spread(op.Offset)
	o.put("Out", op.Out, tabulate(len(in), func(i int) float64 { return in[i]*gain[i] + offset[i] }))
}

func (o *oracle) framesToChannels(op *graph.FramesToChannels) {
	in, out, frames := o.load(op.In), op.Out.Shape, op.In.Shape[1]
	o.put("Out", op.Out, tabulate(out.Size(), func(i int) float64 {
		clip, time, band := i/out[1:].Size(), i/out[2:].Size()%out[1], i/out[3]%out[2]
		return in[(clip*frames+time*out[3]+i%out[3])*out[2]+band]
	}))
}
