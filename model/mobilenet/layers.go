package mobilenet

import (
	"strconv"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

const backboneName = "backbone"

// Layers is an [Encoder] in a graph. Maps are [clip, time, frequency, channel].
type Layers struct {
	Head      nn.Layer // takes the result of [Layers.Backbone]
	stem, top *nn.ConvNorm
	blocks    []*block
}

// Declare implements [family.Encoder].
func (e *Encoder) Declare(p nn.Params, _, bands int) (nn.Layer, int) {
	l := e.declareBackbone(p)
	l.Head = newHead(p.Sub(headName), e.Width(bands), e.Head)
	return l, e.Head
}

func (e *Encoder) declareBackbone(p nn.Params) *Layers {
	tuned := p.Sub(backboneName).FrozenNorms()
	p = tuned.Frozen()
	l, in := &Layers{stem: nn.Conv(p.Sub("stem"), 1, e.Stem, square(3), graph.Extent(e.StemStride))}, e.Stem
	for i, b := range e.Blocks {
		if i == len(e.Blocks)-e.Tuned {
			p = tuned
		}
		l.blocks, in = append(l.blocks, newBlock(p.Sub("blocks").Sub(strconv.Itoa(i)), in, b)), b.Channels
	}
	l.top = nn.Pointwise(p.Sub("top"), in, e.Top)
	return l
}

func square(size int) graph.Extent { return graph.Extent{Time: size, Frequency: size} }

// Forward implements [nn.Layer].
func (l *Layers) Forward(features nn.Tensor, pass nn.Pass) nn.Tensor {
	return l.Head.Forward(l.Backbone(features), pass)
}

// frozen is the pass of every layer of the backbone.
var frozen = nn.Pass{Statistics: graph.Running}

// Backbone takes [clip, frame, band] to [clip, time, feature]: the tapped blocks, each band by band, and then the top.
func (l *Layers) Backbone(features nn.Tensor) nn.Tensor {
	var taps []nn.Tensor
	tap := func(x nn.Tensor) {
		taps = append(taps, x.Reshape(x.Shape[0], x.Shape[nn.TimeAxis], x.Shape[nn.FrequencyAxis:].Size()))
	}
	x := l.stem.Forward(features.FramesToChannels(1), frozen).Activate(graph.HardSwish)
	for _, b := range l.blocks {
		if x = b.forward(x); b.Tapped {
			tap(x)
		}
	}
	tap(l.top.Forward(x, frozen).Activate(graph.HardSwish).Mean(nn.FrequencyAxis))
	return features.Graph().Concat(taps...)
}

type block struct {
	Block
	expand, depthwise, project *nn.ConvNorm
	gate                       *nn.SqueezeExcite
	activation                 graph.Activation
}

func newBlock(p nn.Params, channels int, spec Block) *block {
	b := &block{Block: spec, activation: graph.ReLU}
	if b.HardSwish {
		b.activation = graph.HardSwish
	}
	if b.Expanded > 0 {
		b.expand, channels = nn.Pointwise(p.Sub("expand"), channels, b.Expanded), b.Expanded
	}
	b.depthwise = nn.Depthwise(p.Sub("depthwise").Frozen(), channels, square(b.Kernel), graph.Extent(b.Stride))
	if b.Squeezed > 0 {
		b.gate = nn.NewSqueezeExcite(p.Sub("se"), channels, b.Squeezed, graph.ReLU)
	}
	b.project = nn.Pointwise(p.Sub("project"), channels, b.Channels)
	return b
}

func (b *block) forward(x nn.Tensor) nn.Tensor {
	y := x
	if b.expand != nil {
		y = b.expand.Forward(y, frozen).Activate(b.activation)
	}
	y = b.depthwise.Forward(y, frozen).Activate(b.activation)
	if b.gate != nil {
		y = b.gate.Forward(y)
	}
	if y = b.project.Forward(y, frozen); b.Stride != (Stride{1, 1}) {
		return y
	}
	return nn.Residual(x, y)
}
