package graph

import "math"

// Noise sets element i of Out to Values[DropoutDraw(Key, Stream, i) mod their number]. Both are Float32.
type Noise struct {
	Key         *Tensor // Int32 [2]
	Stream      uint32
	Values, Out *Tensor
}

// Tensors implements [Op].
func (op *Noise) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.Key, op.Values}, []*Tensor{op.Out}
}

// Normal draws standard normal values with a key as in [Tensor.Dropout]. They are picked from evenly spaced quantiles,
// which is quick and gives the same bits on every backend.
func (g *Graph) Normal(key *Tensor, shape ...int) *Tensor {
	quantiles := make([]float32, 4096)
	for i := range quantiles {
		quantiles[i] = float32(math.Sqrt2 * math.Erfinv(float64(2*i+1)/float64(len(quantiles))-1))
	}
	op := &Noise{key, newStream(key), g.Constant(Float32, quantiles, len(quantiles)), g.temporary(Float32, shape...)}
	g.record(op)
	return op.Out
}
