package cpu

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

const clipsPerTask = productHeight

// pool adds a stage that sets each clip's row of out to the mean of an operand or, if d is set, to the sum of its
// products with d.
func (c *compiler) pool(o graph.Operand, d simd.Matrix, out func(w *worker) simd.Matrix) {
	in, clips, channels := c.operand(o), o.Raw.Shape[0], o.Raw.Shape[3]
	area, length := extentOf(o.Raw.Shape).Area(), max(1, chunk/4/channels)
	values, sums := c.reserve(length*channels), c.moments(true, clips, channels)
	c.stage(clips, func(w *worker, clip int) {
		values, tally := matrix(values.in(w), channels), sums.start(w, clip)
		for position, end := clip*area, (clip+1)*area; position < end; position += length {
			count := min(length, end-position)
			in.load(w, values, positions{clip, position, count, 1})
			tally.add(w, values, d.From(position), count)
		}
		tally.flush()
		row := out(w).From(clip).Data[:channels]
		for i := range row {
			if d.Data == nil {
				row[i] = float32(tally.partial[i] / float64(area))
			} else {
				row[i] = float32(tally.partial[channels+i])
			}
		}
	})
}

// layer is the product of a few clips' rows with weights, whose rows are the given stride apart.
type layer struct {
	rows    []simd.Row
	terms   []simd.Term
	outputs int
}

func newLayer(inputs, outputs, stride int) layer {
	return layer{rowTable(clipsPerTask, inputs, outputs), termTable(inputs, 1, stride), outputs}
}

func (l layer) apply(w *worker, out, in simd.Matrix, weights []float32, clips int) {
	w.Multiply(simd.Product{A: in.Data, B: weights, C: out.Data, Rows: l.rows[:clips], Terms: l.terms, Columns: l.outputs})
}

func (c *compiler) excite(op *graph.Excite) {
	mean, hidden, gate := c.matrix(op.Mean), c.matrix(op.Hidden), c.matrix(op.Gate)
	channels, squeezed := mean.Stride(), hidden.Stride()
	reduce, expand := newLayer(channels, squeezed, pitch(squeezed)), newLayer(squeezed, channels, pitch(channels))
	reduceBias, expandBias := matrix(c.floats(op.Weights.ReduceBias), 0), matrix(c.floats(op.Weights.ExpandBias), 0)
	activated := c.reserve(clipsPerTask * squeezed)

	if pool := c.pools[op]; pool != nil {
		pool.means(c, mean, op.In.Raw.Shape)
	} else {
		c.pool(op.In, none, func(*worker) simd.Matrix { return mean })
	}
	c.alongside()
	reduceWeights := c.pack(transposed(squeezed, channels, 1), op.Weights.Reduce)
	c.alongside()
	expandWeights := c.pack(transposed(channels, squeezed, 1), op.Weights.Expand)
	c.ranges(op.Mean.Shape[0], clipsPerTask, func(w *worker, from, to int) {
		hidden, activated, gate := hidden.From(from), matrix(activated.in(w), squeezed), gate.From(from)
		narrow, wide := size(to-from, squeezed), size(to-from, channels)
		reduce.apply(w, hidden, mean.From(from), reduceWeights.in(w), to-from)
		w.Add(narrow, hidden, hidden, reduceBias)
		w.activate(op.Activation, narrow, activated, hidden, none, nil, nil, nil)
		expand.apply(w, gate, activated, expandWeights.in(w), to-from)
		w.Add(wide, gate, gate, expandBias)
		w.Sigmoid(wide, gate, gate, none)
	})
}

func (c *compiler) exciteGrad(op *graph.ExciteGrad) {
	f := op.Forward
	mean, hidden, gate, offset := c.matrix(f.Mean), c.matrix(f.Hidden), c.matrix(f.Gate), c.matrix(op.Offset)
	clips, channels, squeezed := f.Mean.Shape[0], mean.Stride(), hidden.Stride()
	expand, reduce := newLayer(channels, squeezed, squeezed), newLayer(squeezed, channels, channels)
	expandWeights, reduceWeights := c.floats(f.Weights.Expand), c.floats(f.Weights.Reduce)
	dGates, dHiddens, activations := c.share(clips*channels), c.share(clips*squeezed), c.share(clips*squeezed)
	ones, zeros, share := make([]float32, squeezed), make([]float32, squeezed), 1/float32(extentOf(f.In.Raw.Shape).Area())
	fill(ones, 1)
	slopes := &epilogue{in: &operand{raw: hidden, scale: ones, shift: zeros}, activation: f.Activation}

	c.pool(f.In, c.matrix(op.D), func(w *worker) simd.Matrix { return matrix(dGates.in(w), channels) })
	c.ranges(clips, clipsPerTask, func(w *worker, from, to int) {
		dGate, dHidden := matrix(dGates.in(w), channels).From(from), matrix(dHiddens.in(w), squeezed).From(from)
		narrow := size(to-from, squeezed)
		for i, g := range span(gate, from, to-from) {
			dGate.Data[i] *= g * (1 - g)
		}
		expand.apply(w, dHidden, dGate, expandWeights, to-from)
		slopes.apply(w, matrix(dHiddens.in(w), squeezed), matrix(dHiddens.in(w), squeezed), &noTally, 0, from, to-from)
		w.activate(f.Activation, narrow, matrix(activations.in(w), squeezed).From(from), hidden.From(from), none, nil, nil, nil)
		reduce.apply(w, offset.From(from), dHidden, reduceWeights, to-from)
		for i := from * channels; i < to*channels; i++ {
			offset.Data[i] *= share
		}
	})
	c.layerGrad(op.DWeights.Expand, op.DWeights.ExpandBias, clips, dGates, activations.in)
	c.alongside()
	c.layerGrad(op.DWeights.Reduce, op.DWeights.ReduceBias, clips, dHiddens, func(*worker) []float32 { return mean.Data })
}

// layerGrad adds a stage that finds the gradients of a layer's weight and bias from each clip's input and gradient.
func (c *compiler) layerGrad(dWeight, dBias *graph.Tensor, clips int, d shared, in func(w *worker) []float32) {
	weights, biases := c.floats(dWeight), c.floats(dBias)
	outputs, inputs := len(biases), len(weights)/len(biases)
	rows, terms := rowTable(outputs, 1, inputs), termTable(clips, outputs, inputs)
	c.stage(1, func(w *worker, _ int) {
		w.Multiply(simd.Product{A: d.in(w), B: in(w), C: weights, Rows: rows, Terms: terms, Columns: inputs})
		clear(biases)
		w.Sum(size(clips, outputs), matrix(d.in(w), outputs), none, biases, nil)
	})
}
