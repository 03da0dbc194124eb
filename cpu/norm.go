package cpu

import (
	"math"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/simd"
)

// moments gathers Σx and Σx·y for each channel of a feature map. A nil one gathers nothing.
type moments struct {
	parts, channels int
	slot            int     // among a worker's tallies
	recent          private // float32 [2, channel]
	partial         shared  // float64 [part, 2, channel]
}

func (c *compiler) moments(wanted bool, parts, channels int) *moments {
	if !wanted {
		return nil
	}
	c.tallies++
	return &moments{parts, channels, c.tallies - 1, c.reserve(2 * channels), c.share(4 * parts * channels)}
}

// tally is one part's share of some moments. It moves its sums to float64 often enough that float32 loses no digits.
type tally struct {
	sum, dot []float32 // nil if nothing is gathered
	partial  []float64
	count    int
}

// noTally gathers nothing. All workers share it, so no method writes to a tally that has no sum.
var noTally tally

const longestSum = 512

func (m *moments) start(w *worker, part int) *tally {
	if m == nil {
		return &noTally
	}
	partial := graph.Cast[float64](m.partial.in(w))[2*part*m.channels:][:2*m.channels]
	clear(partial)
	recent := m.recent.zeroed(w)
	w.tallies[m.slot] = tally{sum: recent[:m.channels], dot: recent[m.channels:], partial: partial}
	return &w.tallies[m.slot]
}

func (t *tally) add(w *worker, x, y simd.Matrix, rows int) {
	if t.sum != nil {
		w.Sum(size(rows, len(t.sum)), x, y, t.sum, t.dot)
		t.added(rows)
	}
}

// added notes rows that have gone into sum and dot.
func (t *tally) added(rows int) {
	if t.sum == nil {
		return
	}
	if t.count += rows; t.count >= longestSum {
		t.flush()
	}
}

func (t *tally) flush() {
	for i := range t.sum {
		t.partial[i] += float64(t.sum[i])
		t.partial[len(t.sum)+i] += float64(t.dot[i])
		t.sum[i], t.dot[i], t.count = 0, 0, 0
	}
}

// finish adds a stage that hands each channel's totals to use.
func (c *compiler) finish(m *moments, use func(channel int, sum, dot float64)) {
	c.stage(1, func(w *worker, _ int) {
		partial := graph.Cast[float64](m.partial.in(w))
		total := partial[:2*m.channels]
		for part := 1; part < m.parts; part++ {
			for i, x := range partial[part*len(total):][:len(total)] {
				total[i] += x
			}
		}
		for i := range m.channels {
			use(i, total[i], total[m.channels+i])
		}
	})
}

func (c *compiler) norm(n *graph.Norm, m *moments, positions int) {
	if n == nil {
		return
	}
	weight, bias, scale, shift := c.floats(n.Weight), c.floats(n.Bias), c.floats(n.Scale), c.floats(n.Shift)
	means, inverses := c.floats(n.Mean), c.floats(n.InverseDeviation)
	runningMean, runningVariance := c.floats(n.RunningMean), c.floats(n.RunningVariance)
	convBias, count := c.floats(n.ConvBias), float64(positions)
	c.finish(m, func(i int, sum, squares float64) {
		mean := sum / count
		variance := max(0, squares/count-mean*mean)
		means[i], inverses[i] = float32(mean), float32(1/math.Sqrt(variance+float64(n.Epsilon)))
		scale[i] = weight[i] * inverses[i]
		shift[i] = float32(float64(bias[i]) - mean*float64(scale[i]))
		if runningMean != nil {
			biased := means[i]
			if convBias != nil {
				biased += convBias[i]
			}
			runningMean[i] += n.Momentum * (biased - runningMean[i])
			runningVariance[i] += n.Momentum * (float32(variance*count/max(1, count-1)) - runningVariance[i])
		}
	})
}

func (c *compiler) foldNorm(op *graph.FoldNorm) {
	weight, bias, convBias, scale, shift := c.floats(op.Weight), c.floats(op.Bias), c.floats(op.ConvBias), c.floats(op.Scale), c.floats(op.Shift)
	means, variances := c.floats(op.RunningMean), c.floats(op.RunningVariance)
	c.stage(1, func(*worker, int) {
		for i, mean := range means {
			if convBias != nil {
				mean -= convBias[i]
			}
			scale[i] = weight[i] / float32(math.Sqrt(float64(variances[i]+op.Epsilon)))
			shift[i] = bias[i] - mean*scale[i]
		}
	})
}

func (c *compiler) normGrad(n *graph.NormGrad, m *moments, positions int) {
	if n == nil {
		return
	}
	means, inverses, scales := c.floats(n.Mean), c.floats(n.InverseDeviation), c.floats(n.Scale)
	dWeights, dBiases, slopes, offsets := c.floats(n.DWeight), c.floats(n.DBias), c.floats(n.Slope), c.floats(n.Offset)
	c.finish(m, func(i int, dBias, dot float64) {
		mean, inverse, share := float64(means[i]), float64(inverses[i]), float64(scales[i])/float64(positions)
		dWeight := inverse * (dot - mean*dBias)
		slope := -share * inverse * dWeight
		dWeights[i], dBiases[i] = float32(dWeight), float32(dBias)
		slopes[i], offsets[i] = float32(slope), float32(-share*dBias-slope*mean)
	})
}
