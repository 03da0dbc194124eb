package graphtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

var functions = map[graph.Func]func(a, b float64) float64{
	graph.Copy:     func(a, _ float64) float64 { return a },
	graph.Exp:      func(a, _ float64) float64 { return math.Exp(a) },
	graph.Log:      func(a, _ float64) float64 { return math.Log(a) },
	graph.Sqrt:     func(a, _ float64) float64 { return math.Sqrt(a) },
	graph.Sigmoid:  func(a, _ float64) float64 { return sigmoid(a) },
	graph.Softplus: func(a, _ float64) float64 { return math.Log1p(math.Exp(a)) },
	graph.Add:      func(a, b float64) float64 { return a + b },
	graph.Sub:      func(a, b float64) float64 { return a - b },
	graph.Mul:      func(a, b float64) float64 { return a * b },
	graph.Div:      func(a, b float64) float64 { return a / b },
	graph.Max:      math.Max,
	graph.Greater:  func(a, b float64) float64 { return math.Ceil(min(max(a-b, 0), 1)) },
}

func (o *oracle) elementwise(op *graph.Elementwise) {
	shape := op.Out.Shape.Padded()
	broadcast := func(t *graph.Tensor) []float64 {
		if t == nil {
			return make([]float64, op.Out.Size())
		}
		values, strides := o.load(t), t.Shape.Strides()
		return tabulate(op.Out.Size(), func(i int) float64 {
			at := 0
			for axis, length := range slices.Backward(shape[:]) {
				at, i = at+i%length*strides[axis], i/length
			}
			return values[at]
		})
	}
	a, b, f := broadcast(op.A), broadcast(op.B), functions[op.Func]
	o.put(fmt.Sprint("function ", op.Func), op.Out, tabulate(len(a), func(i int) float64 { return f(a[i], b[i]) }))
}

func (o *oracle) reduce(op *graph.Reduce) {
	in, factor := slices.Clone(o.load(op.In)), float64(op.Factor)
	for i, weight := range o.load(op.Weights) {
		in[i] *= weight
	}
	out := tabulate(op.Out.Size(), func(i int) float64 {
		term := func(k int) float64 { return in[(i/op.Inner*op.Length+k)*op.Inner+i%op.Inner] }
		if op.Max {
			return factor * slices.Max(tabulate(op.Length, term))
		}
		return factor * total(op.Length, term)
	})
	o.emit(result{name: "Out", tensor: op.Out, values: out, magnitude: factor * rootMeanSquare(in) * math.Sqrt(float64(op.Length))})
}

func (o *oracle) gather(op *graph.Gather) {
	in, rows, size := o.load(op.In), o.load(op.Rows), op.In.Shape[1:].Size()
	o.put("Out", op.Out, tabulate(op.Out.Size(), func(i int) float64 {
		if row := int(rows[i/size]); row >= 0 {
			return in[row*size+i%size]
		}
		return 0
	}))
}

func (o *oracle) roll(op *graph.Roll) {
	in, shifts, a, b := o.load(op.In), o.load(op.Shifts), op.In.Shape[1], op.In.Shape[2]
	out := make([]float64, len(in))
	for from := range in {
		row := from / (a * b)
		i, j := (from/b%a+int(shifts[2*row])%a+a)%a, (from%b+int(shifts[2*row+1])%b+b)%b
		if to := (row*a+i)*b + j; op.Back {
			out[from] = in[to]
		} else {
			out[to] = in[from]
		}
	}
	o.put("Out", op.Out, out)
}

func (o *oracle) key(t *graph.Tensor) [2]uint32 {
	words := o.load(t)
	return [2]uint32{uint32(int32(words[0])), uint32(int32(words[1]))}
}

func (o *oracle) noise(op *graph.Noise) {
	values, key := o.load(op.Values), o.key(op.Key)
	o.put("Out", op.Out, tabulate(op.Out.Size(), func(i int) float64 {
		return values[graph.DropoutDraw(key, op.Stream, uint32(i))%uint32(len(values))]
	}))
}

func (o *oracle) mask(m graph.Mask, size int) []float64 {
	if m.Key == nil {
		return slices.Repeat([]float64{1}, size)
	}
	key := o.key(m.Key)
	return tabulate(size, func(i int) float64 {
		if graph.DropoutDraw(key, m.Stream, uint32(i)) < m.Threshold {
			return 0
		}
		return float64(m.Factor)
	})
}

func (o *oracle) dropout(op *graph.Dropout) {
	in, mask := o.load(op.In), o.mask(op.Mask, op.In.Size())
	o.put("Out", op.Out, tabulate(len(in), func(i int) float64 { return in[i] * mask[i] }))
}

func (o *oracle) adamW(op *graph.AdamW) {
	rates, d := o.load(op.Rates), o.load(op.Gradients)
	rate, meanCorrection, varianceCorrection, share := rates[0], rates[1], rates[2], rates[3]
	update := func(name string, t *graph.Tensor, f func(old float64, i int) float64) []float64 {
		old := o.load(t)
		return o.put(name, t, tabulate(len(old), func(i int) float64 { return f(old[i], i) }))
	}
	mean := update("Mean", op.Mean, func(m float64, i int) float64 { return op.Beta1*m + (1-op.Beta1)*d[i] })
	variance := update("Variance", op.Variance, func(v float64, i int) float64 { return op.Beta2*v + (1-op.Beta2)*d[i]*d[i] })
	weights := update("Weights", op.Weights, func(w float64, i int) float64 {
		return w*(1-rate*op.WeightDecay) - rate*mean[i]/meanCorrection/(math.Sqrt(variance[i]/varianceCorrection)+op.Epsilon)
	})
	update("Average", op.Average, func(a float64, i int) float64 { return a + share*(weights[i]-a) })
}

func (o *oracle) concat(op *graph.Concat) {
	var out []float64
	for row := range op.Out.Size() / op.Out.Shape.Last() {
		for _, in := range op.In {
			out = append(out, o.load(in)[row*in.Shape.Last():][:in.Shape.Last()]...)
		}
	}
	o.put("Out", op.Out, out)
}
