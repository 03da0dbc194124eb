package graph

// FramesToChannels turns runs of frames into channels: Out[clip, t, band, j] = In[clip, t·n + j, band], where n is the number of
// Out's channels. Frames that fill no run are left out. Both are Float32.
type FramesToChannels struct{ In, Out *Tensor }

// Tensors implements [Op].
func (op *FramesToChannels) Tensors() (reads, writes []*Tensor) {
	return []*Tensor{op.In}, []*Tensor{op.Out}
}

// FramesToChannels makes a feature map of [clip, frame, band], as in [FramesToChannels]. No gradient may flow to t.
func (t *Tensor) FramesToChannels(frames int) *Tensor {
	require(t.Type == Float32 && len(t.Shape) == 3 && !t.graph.needsGrad(t), "FramesToChannels needs Float32 features and passes no gradient")
	if frames == 1 {
		return t.Reshape(t.Shape[0], t.Shape[1], t.Shape[2], 1)
	}
	op := &FramesToChannels{t, t.graph.temporary(Float32, t.Shape[0], t.Shape[1]/frames, t.Shape[2], frames)}
	t.graph.record(op)
	return op.Out
}
