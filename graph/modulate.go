package graph

import "slices"

// Margins holds a Float32 value for each time of a feature map, and one for each of its frequencies and channels.
type Margins struct {
	ByTime    *Tensor // [clip, time, 1, 1]
	ByFeature *Tensor // [clip, 1, frequency, channel]
}

// Modulate scales and shifts a Half feature map, whose channels are a multiple of [Octet]. Offset is optional.
//
//	Out = In·(Gain.ByTime + Gain.ByFeature) + Offset.ByTime + Offset.ByFeature
type Modulate struct {
	In, Out      *Tensor
	Gain, Offset Margins
}

// Tensors implements [Op].
func (op *Modulate) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In, op.Gain.ByTime, op.Gain.ByFeature, op.Offset.ByTime, op.Offset.ByFeature}, []*Tensor{op.Out}
}

// Modulate multiplies a feature map by the sum of two gains, which may depend on its means. Recording that as a
// whole lets the backward pass add the gradients through the product and through the means in one pass over the map.
// The means must be used for nothing but the gains.
func (t *Tensor) Modulate(gainOf func(means Margins) Margins) *Tensor {
	require(t.Type == Half && len(t.Shape) == 4 && t.Shape.Last()%Octet == 0, "cannot modulate shape %v", t.Shape)
	t = t.materialized()
	g, perTime, perFeature := t.graph, 1/float32(t.Shape[2:].Size()), 1/float32(t.Shape[1])
	modulate := func(op *Modulate) *Tensor {
		op.Out = t.like()
		g.record(op)
		return op.Out
	}

	var back Modulate
	means := t.marginSums(nil, perTime, perFeature)
	if g.needsGrad(t) {
		// The tape runs backwards, so this rule comes after those of the product and of the gains.
		means.ByTime.requiresGrad, means.ByFeature.requiresGrad = true, true
		g.tape = append(g.tape, func() {
			if back.In != nil {
				back.Offset = Margins{means.ByTime.gradientOrZeros().Scale(perTime), means.ByFeature.gradientOrZeros().Scale(perFeature)}
				t.accumulate(modulate(&back))
			}
		})
	}

	gain := gainOf(means)
	require(slices.Equal(gain.ByTime.Shape, means.ByTime.Shape) && slices.Equal(gain.ByFeature.Shape, means.ByFeature.Shape),
		"the gains are not shaped as the means")
	out := modulate(&Modulate{In: t, Gain: gain})
	out.setBackward(func(d gradient) {
		back.In, back.Gain = d.Tensor, gain
		sums := t.marginSums(d.Tensor, 1, 1)
		gain.ByTime.accumulate(sums.ByTime)
		gain.ByFeature.accumulate(sums.ByFeature)
	}, t, gain.ByTime, gain.ByFeature)
	return out
}

// marginSums adds up t, or t·weights, towards each margin.
func (t *Tensor) marginSums(weights *Tensor, timeFactor, featureFactor float32) Margins {
	clips, times := t.Shape[0], t.Shape[1]
	byTime := t.view(0, Shape{clips, times, t.Shape[2:].Size(), 1}).reduce(2, timeFactor, Float32)
	byFeature := t.reduce(1, featureFactor, Float32)
	byTime.Weights, byFeature.Weights = weights, weights
	return Margins{byTime.Out, byFeature.Out}
}
