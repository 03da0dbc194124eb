package cpu

import (
	"math"

	"github.com/resct/resct-gpu/graph"
)

func (c *compiler) adamW(op *graph.AdamW) {
	rates := &graph.Cast[graph.AdamWRates](c.floats(op.Rates))[0]
	gradients, weights, average := c.floats(op.Gradients), c.floats(op.Weights), c.floats(op.Average)
	mean, variance := c.floats(op.Mean), c.floats(op.Variance)
	meanShare, varianceShare, epsilon := float32(1-op.Beta1), float32(1-op.Beta2), float32(op.Epsilon)
	c.ranges(len(weights), chunk, func(_ *worker, from, to int) {
		decay, step := rates.LearningRate*float32(op.WeightDecay), rates.LearningRate/rates.MeanCorrection
		correction := 1 / rates.VarianceCorrection
		for i := from; i < to; i++ {
			mean[i] += meanShare * (gradients[i] - mean[i])
			variance[i] += varianceShare * (gradients[i]*gradients[i] - variance[i])
			deviation := float32(math.Sqrt(float64(variance[i] * correction)))
			weights[i] -= decay*weights[i] + step*mean[i]/(deviation+epsilon)
			if average != nil {
				average[i] += rates.AverageShare * (weights[i] - average[i])
			}
		}
	})
}
