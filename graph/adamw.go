package graph

// AdamWRates is what changes between the steps of an [AdamW]. Its tensor is Float32 [AdamWRatesSize].
type AdamWRates struct {
	LearningRate       float32
	MeanCorrection     float32 // 1 − Beta1^step
	VarianceCorrection float32 // 1 − Beta2^step
	AverageShare       float32 // 1 − the decay of the moving average
}

// AdamWRatesSize is the number of elements in an [AdamWRates].
const AdamWRatesSize = 4

// AdamW updates flat Float32 buffers in place, as PyTorch's optimiser of that name does. Average, if set, then moves
// towards the new weights by AverageShare.
type AdamW struct {
	Beta1, Beta2, Epsilon, WeightDecay float64

	Rates, Gradients        *Tensor
	Weights, Mean, Variance *Tensor
	Average                 *Tensor
}

// Tensors implements [Op].
func (op *AdamW) Tensors() (reads, writes []*Tensor) {
	updated := []*Tensor{op.Weights, op.Mean, op.Variance, op.Average}
	return append([]*Tensor{op.Rates, op.Gradients}, updated...), updated
}

// Optimise records an update, which waits for everything recorded so far that reads the old weights.
func (g *Graph) Optimise(op AdamW) {
	_, updated := Accesses(&op)
	for _, t := range append(updated, op.Gradients) {
		require(t.Type == Float32 && t.Size() == op.Weights.Size(), "the optimiser's buffers differ")
	}
	for _, t := range updated {
		t.storage.updated = true
	}
	g.record(&op)
}
