package efficrnn

import (
	"strconv"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

// layers is an [Encoder] in a graph. Tensors are [clip, time, frequency, channel].
type layers struct {
	stem, head     *nn.ConvNorm
	blocks         []nn.Layer
	keepsFrequency bool
}

type blockSpec struct {
	in, wide, out  int
	kernel, stride graph.Extent
}

// Declare implements [family.Encoder].
func (e *Encoder) Declare(p nn.Params, _, bands int) (nn.Layer, int) {
	l := &layers{stem: nn.Conv(p.Sub("stem"), 1, e.Stem, graph.Extent{Time: 5, Frequency: 5}, graph.Extent(e.StemStride))}
	in := e.Stem
	for _, stage := range e.Stages {
		kernel, stride := graph.Extent{Time: 3, Frequency: 3}, stage.Stride
		for range stage.Blocks {
			spec := blockSpec{in, in * stage.Expansion, stage.Channels, kernel, graph.Extent(stride)}
			l.blocks = append(l.blocks, newBlock(p.Sub("blocks").Sub(strconv.Itoa(len(l.blocks))), stage.Fused, spec))
			in, kernel.Time, stride = stage.Channels, 1, halveNothing
		}
	}
	l.head, l.keepsFrequency = nn.Pointwise(p.Sub("head"), e.headInputs(bands), e.Head), e.KeepsFrequency
	return l, e.Head
}

func (l *layers) Forward(features nn.Tensor, pass nn.Pass) nn.Tensor {
	x := l.stem.Forward(features.FramesToChannels(1), pass).SiLU()
	for _, b := range l.blocks {
		x = b.Forward(x, pass)
	}
	if l.keepsFrequency {
		x = x.Reshape(x.Shape[0], x.Shape[nn.TimeAxis], 1, x.Shape[nn.FrequencyAxis:].Size())
	} else {
		x = x.Mean(nn.FrequencyAxis)
	}
	return pass.Dropout(l.head.Forward(x, pass).SiLU())
}

func newBlock(p nn.Params, fused bool, s blockSpec) nn.Layer {
	switch {
	case fused && s.wide == s.in:
		return &plainConv{project: nn.Conv(p.Sub("project"), s.in, s.out, s.kernel, s.stride)}
	case fused:
		return &fusedMBConv{
			expand:  nn.Conv(p.Sub("expand"), s.in, s.wide, s.kernel, s.stride),
			project: nn.Pointwise(p.Sub("project"), s.wide, s.out),
		}
	default:
		return &mbConv{
			expand:    nn.Pointwise(p.Sub("expand"), s.in, s.wide),
			depthwise: nn.Depthwise(p.Sub("depthwise"), s.wide, s.kernel, s.stride),
			excite:    nn.NewSqueezeExcite(p.Sub("se"), s.wide, s.in/4, graph.SiLU),
			project:   nn.Pointwise(p.Sub("project"), s.wide, s.out),
		}
	}
}

// plainConv is a Fused-MBConv that does not expand.
type plainConv struct{ project *nn.ConvNorm }

func (b *plainConv) Forward(x nn.Tensor, pass nn.Pass) nn.Tensor {
	return nn.Residual(x, b.project.Forward(x, pass).SiLU())
}

// fusedMBConv expands and filters in one dense convolution.
type fusedMBConv struct{ expand, project *nn.ConvNorm }

func (b *fusedMBConv) Forward(x nn.Tensor, pass nn.Pass) nn.Tensor {
	y := b.expand.Forward(x, pass).SiLU()
	return nn.Residual(x, b.project.Forward(y, pass))
}

// mbConv is an inverted residual block.
type mbConv struct {
	expand, depthwise, project *nn.ConvNorm
	excite                     *nn.SqueezeExcite
}

func (b *mbConv) Forward(x nn.Tensor, pass nn.Pass) nn.Tensor {
	y := b.expand.Forward(x, pass).SiLU()
	y = b.depthwise.Forward(y, pass).SiLU()
	return nn.Residual(x, b.project.Forward(b.excite.Forward(y), pass))
}
