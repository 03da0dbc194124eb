package model

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

// CRNN is the convolutional part of the DCASE task 4 baseline, or of a relative.
type CRNN struct {
	Stack  int         `json:"stack"`  // successive frames that enter as the channels of one
	Groups int         `json:"groups"` // of each convolution
	Blocks []CRNNBlock `json:"blocks"`
}

// CRNNBlock is a 3×3 convolution, batch normalisation, a gated linear unit, dropout and pooling. It halves frequency.
type CRNNBlock struct {
	Channels   int  `json:"channels"`
	HalvesTime bool `json:"halves_time,omitzero"`
	Attention  bool `json:"attention,omitzero"` // axis-wise, which ties the weights to one length of clip
}

func (b CRNNBlock) pool() graph.Extent {
	if b.HalvesTime {
		return graph.Extent(halveBoth)
	}
	return graph.Extent(halveFrequency)
}

func (c *CRNN) timeStride() int {
	stride := c.Stack
	for _, b := range c.Blocks {
		stride *= b.pool().Time
	}
	return stride
}

func (c *CRNN) attends() bool {
	return c != nil && slices.ContainsFunc(c.Blocks, func(b CRNNBlock) bool { return b.Attention })
}

func (c *CRNN) validate(frames, bands int) error {
	if !within(len(c.Blocks), maxStages) || !within(c.Stack, graph.Octet) || c.Groups < 1 || c.Stack%c.Groups != 0 {
		return fmt.Errorf("a CRNN has 1 to %d blocks, and stacks 1 to %d frames, a multiple of its groups", maxStages, graph.Octet)
	}
	for _, b := range c.Blocks {
		if err := validateWidth(b.Channels, graph.MaxGLUChannels); err != nil {
			return err
		}
		if b.Channels%c.Groups != 0 {
			return fmt.Errorf("%d channels do not make %d equal groups", b.Channels, c.Groups)
		}
	}
	if fewest := 1 << len(c.Blocks); bands/fewest != 1 {
		return fmt.Errorf("this network halves the mel bands %d times down to one, so it takes %d to %d of them, not %d",
			len(c.Blocks), fewest, 2*fewest-1, bands)
	}
	if frames < c.timeStride() {
		return fmt.Errorf("this network pools %d feature frames into one, but a clip has only %d: lengthen it or shorten the hop", c.timeStride(), frames)
	}
	return nil
}

// The baseline gives PyTorch the momentum that Keras would take, so its running statistics are nearly the last batch's.
const crnnMomentum = 0.99

// crnnEncoder is a [CRNN] in a graph. Tensors are [clip, time, frequency, channel].
type crnnEncoder struct {
	stack  int
	layers []layer
}

func newCRNNEncoder(p nn.Params, c *CRNN, frames, bands int) *crnnEncoder {
	e := &crnnEncoder{stack: c.Stack}
	filter := graph.Filter{Kernel: graph.Extent{Time: 3, Frequency: 3}, Stride: graph.Extent(halveNothing), Groups: c.Groups}
	frames, in := frames/c.Stack, c.Stack
	for i, b := range c.Blocks {
		p := p.Sub("blocks").Sub(strconv.Itoa(i))
		e.layers = append(e.layers, nn.BiasedConv(p, in, b.Channels, filter, crnnMomentum), nn.NewGLU(p.Sub("glu"), b.Channels, b.pool()))
		frames, bands, in = frames/b.pool().Time, bands/b.pool().Frequency, b.Channels
		if b.Attention {
			e.layers = append(e.layers, newAxisAttention(p.Sub("awam"), frames, bands, in))
		}
	}
	return e
}

func (e *crnnEncoder) Forward(features nn.Tensor, pass nn.Pass) nn.Tensor {
	x := features.FramesToChannels(e.stack)
	for _, l := range e.layers {
		x = l.Forward(x, pass)
	}
	return x
}

// axisAttention scores each time, frequency and channel from the map's means over the other two axes:
//
//	Y = X + X·(s_T + s_F + s_C)/3
type axisAttention struct {
	frames                   int
	time, frequency, channel axisScore
}

func newAxisAttention(p nn.Params, frames, bands, channels int) *axisAttention {
	return &axisAttention{
		frames: frames, time: newAxisScore(p.Sub("time"), frames),
		frequency: newAxisScore(p.Sub("frequency"), bands), channel: newAxisScore(p.Sub("channel"), channels),
	}
}

func (a *axisAttention) Forward(x nn.Tensor, _ nn.Pass) nn.Tensor {
	if x.Shape[timeAxis] != a.frames {
		panic(fmt.Sprintf("model: %s: it has weights for %d frames, not %d", tiedToClip, a.frames, x.Shape[timeAxis]))
	}
	return x.Modulate(func(means graph.Margins) graph.Margins {
		frequency := a.frequency.Forward(means.ByFeature.Mean(channelAxis))
		channel := a.channel.Forward(means.ByFeature.Mean(frequencyAxis))
		return graph.Margins{
			ByTime:    a.time.Forward(means.ByTime).Scale(1.0 / 3).Add(x.Graph().Scalar(1)),
			ByFeature: frequency.Add(channel).Scale(1.0 / 3),
		}
	})
}

const tiedToClip = "axis-wise attention ties a network to the clip length, hop and bands that it was trained with"

type axisScore struct{ reduce, expand *nn.Linear }

func newAxisScore(p nn.Params, length int) axisScore {
	squeezed := max(length/4, 4)
	return axisScore{nn.NewLinear(p.Sub("reduce"), length, squeezed), nn.NewLinear(p.Sub("expand"), squeezed, length)}
}

func (s axisScore) Forward(means nn.Tensor) nn.Tensor {
	rows := means.Reshape(means.Shape[0], means.Shape[1:].Size())
	return s.expand.Forward(s.reduce.Forward(rows).ClampMin(0)).Sigmoid().Reshape(means.Shape...)
}
