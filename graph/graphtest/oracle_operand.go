package graphtest

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
)

var activations = map[graph.Activation]struct{ value, slope func(float64) float64 }{
	graph.NoActivation: {value: func(x float64) float64 { return x }},
	graph.SiLU:         {silu, siluSlope},
	graph.ReLU:         {func(x float64) float64 { return max(x, 0) }, step},
	graph.HardSwish: {
		func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 },
		func(x float64) float64 { return step(x+3)*step(3-x)*(2*x+3)/6 + step(x-3) },
	},
}

func step(x float64) float64 {
	if x > 0 {
		return 1
	}
	return 0
}

// perClip maps an element of a feature map to its element of a [clip, channel] tensor.
func perClip(shape graph.Shape, i int) int {
	return i/shape[1:].Size()*shape.Last() + i%shape.Last()
}

func (o *oracle) normalised(in graph.Operand) []float64 {
	raw, scale, shift := o.load(in.Raw), o.load(in.Scale), o.load(in.Shift)
	if scale == nil {
		return slices.Clone(raw)
	}
	return tabulate(len(raw), func(i int) float64 { return raw[i]*scale[i%len(scale)] + shift[i%len(scale)] })
}

func (o *oracle) value(in graph.Operand) []float64 {
	values, gate := o.normalised(in), o.load(in.Gate)
	activate := activations[in.Activation].value
	for i := range values {
		values[i] = activate(values[i])
		if gate != nil {
			values[i] *= gate[perClip(in.Raw.Shape, i)]
		}
	}
	return values
}

func (o *oracle) backwardEpilogue(in graph.Operand, u graph.BackwardEpilogue, d result) {
	if u.Activation != graph.NoActivation {
		slope := activations[u.Activation].slope
		for i, z := range o.normalised(in) {
			d.values[i] *= slope(z)
		}
	}
	if stored := o.emit(d); u.Norm != nil {
		o.normGrad(u.Norm, o.load(in.Raw), stored, d.unstored)
	}
}

func (o *oracle) materialize(op *graph.Materialize) {
	sum := o.value(op.A)
	for i, b := range o.value(op.B) {
		sum[i] += b
	}
	o.putCoarse("Out", op.Out, sum)
}

func (o *oracle) operandGrad(op *graph.OperandGrad) {
	d, gate, offset := slices.Clone(o.load(op.D)), o.load(op.In.Gate), o.load(op.Offset)
	if gate != nil {
		for i := range d {
			j := perClip(op.D.Shape, i)
			d[i] = d[i]*gate[j] + offset[j]
		}
	}
	o.backwardEpilogue(op.In, op.BackwardEpilogue, result{name: "Out", tensor: op.Out, values: d, fromHalves: true, unstored: op.Out != nil && o.plan.Fused(op)})
}

// pool sums a feature map over time and frequency.
func pool(shape graph.Shape, f func(i int) float64) []float64 {
	sums := make([]float64, shape[0]*shape.Last())
	for i := range shape.Size() {
		sums[perClip(shape, i)] += f(i)
	}
	return sums
}

// linear applies a weight [out, in] and a bias to each row of x.
func linear(x, weight, bias []float64) []float64 {
	outputs, inputs := len(bias), len(weight)/len(bias)
	return tabulate(len(x)/inputs*outputs, func(i int) float64 {
		row, out := i/outputs, i%outputs
		return bias[out] + total(inputs, func(k int) float64 { return weight[out*inputs+k] * x[row*inputs+k] })
	})
}

// linearGrad returns the gradients of linear, given d, that by its result.
func linearGrad(x, weight, d []float64, outputs int) (dx, dWeight, dBias []float64) {
	inputs := len(weight) / outputs
	dx, dWeight, dBias = make([]float64, len(x)), make([]float64, len(weight)), make([]float64, outputs)
	for i := range d {
		row, out := i/outputs, i%outputs
		dBias[out] += d[i]
		for k := range inputs {
			dx[row*inputs+k] += d[i] * weight[out*inputs+k]
			dWeight[out*inputs+k] += d[i] * x[row*inputs+k]
		}
	}
	return dx, dWeight, dBias
}

func apply(f func(float64) float64, x []float64) []float64 {
	return tabulate(len(x), func(i int) float64 { return f(x[i]) })
}

func (o *oracle) excite(op *graph.Excite) {
	in, shape, w := o.value(op.In), op.In.Raw.Shape, op.Weights
	mean := o.putCoarse("Mean", op.Mean, pool(shape, func(i int) float64 { return in[i] / float64(shape[1]*shape[2]) }))
	hidden := o.put("Hidden", op.Hidden, linear(mean, o.load(w.Reduce), o.load(w.ReduceBias)))
	o.put("Gate", op.Gate, apply(sigmoid, linear(apply(activations[op.Activation].value, hidden), o.load(w.Expand), o.load(w.ExpandBias))))
}

func (o *oracle) exciteGrad(op *graph.ExciteGrad) {
	f := op.Forward
	in, shape, d, gate, hidden := o.value(f.In), f.In.Raw.Shape, o.load(op.D), o.load(f.Gate), o.load(f.Hidden)
	dLogit := pool(shape, func(i int) float64 { return d[i] * in[i] })
	for i := range dLogit {
		dLogit[i] *= gate[i] * (1 - gate[i])
	}
	dHidden, dExpand, dExpandBias := linearGrad(apply(activations[f.Activation].value, hidden), o.load(f.Weights.Expand), dLogit, shape[3])
	for i := range dHidden {
		dHidden[i] *= activations[f.Activation].slope(hidden[i])
	}
	dMean, dReduce, dReduceBias := linearGrad(o.load(f.Mean), o.load(f.Weights.Reduce), dHidden, f.Hidden.Shape[1])

	o.putCoarse("DExpand", op.DWeights.Expand, dExpand)
	o.putCoarse("DExpandBias", op.DWeights.ExpandBias, dExpandBias)
	o.putCoarse("DReduce", op.DWeights.Reduce, dReduce)
	o.putCoarse("DReduceBias", op.DWeights.ReduceBias, dReduceBias)
	o.putCoarse("Offset", op.Offset, apply(func(x float64) float64 { return x / float64(shape[1]*shape[2]) }, dMean))
}
