package model

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

const (
	timeAxis      = 1
	frequencyAxis = 2 // of a feature map
	channelAxis   = 3
	classAxis     = 2 // of an output

	weightFloor = 1e-7 // keeps pooling from dividing by zero
)

// Network is one copy of a network in a graph: an encoder, a GRU, and heads for frames and clips.
type Network struct {
	*nn.Weights
	encoder          layer // from features to a map with one position of frequency
	gru              *nn.GRU
	frame, attention *nn.Linear
}

type layer interface {
	Forward(x nn.Tensor, pass nn.Pass) nn.Tensor
}

// Declare adds the tensors of a network to a graph. The spec must be valid.
func (s Spec) Declare(g *graph.Graph, trainable bool) *Network {
	weights, d := nn.NewWeights(g, trainable), s.Design
	p := weights.Root()
	encoder, channels := s.encoder(p)
	return &Network{
		Weights:   weights,
		encoder:   encoder,
		gru:       nn.NewGRU(p.Sub("gru"), channels, d.GRUUnits, d.GRULayers),
		frame:     nn.NewLinear(p.Sub("frame"), 2*d.GRUUnits, len(s.Classes)),
		attention: nn.NewLinear(p.Sub("attention"), 2*d.GRUUnits, len(s.Classes)),
	}
}

func (s Spec) encoder(p nn.Params) (encoder layer, channels int) {
	if c := s.Design.CRNN; c != nil {
		return newCRNNEncoder(p, c, s.Features.Frames(), s.Features.Bands), c.Blocks[len(c.Blocks)-1].Channels
	}
	return newEffiEncoder(p, s.Design), s.Design.Head
}

// Output is what a network says about a batch.
type Output struct {
	Logits nn.Tensor // [clip, frame, class]
	Frames nn.Tensor // their sigmoids
	Clips  nn.Tensor // [clip, 1, class]: the frames, pooled
}

// Slice returns the outputs of clips from (included) to (excluded).
func (o Output) Slice(from, to int) Output {
	return Output{o.Logits.Slice(from, to), o.Frames.Slice(from, to), o.Clips.Slice(from, to)}
}

// Forward records a pass over features of shape [clip, frame, band].
func (n *Network) Forward(features nn.Tensor, pass nn.Pass) Output {
	x := n.embed(features, pass)
	logits := n.frame.Forward(x)
	frames := logits.Sigmoid()
	attention := n.attention.Forward(x).Softmax(classAxis).ClampMin(weightFloor)
	return Output{logits, frames, frames.Mul(attention).Sum(timeAxis).Div(attention.Sum(timeAxis))}
}

// ForwardLinear is [Network.Forward] with linear softmax pooling (Wang et al., 2019) in place of the attention. Each frame
// weighs as much as it scores, so a clip's label cannot be met by a few frames while the others say anything.
func (n *Network) ForwardLinear(features nn.Tensor, pass nn.Pass) Output {
	logits := n.frame.Forward(n.embed(features, pass))
	frames := logits.Sigmoid()
	return Output{logits, frames, frames.Mul(frames).Sum(timeAxis).Div(frames.Sum(timeAxis).ClampMin(weightFloor))}
}

// Detect records inference, which needs the frames alone.
func (n *Network) Detect(features nn.Tensor) nn.Tensor {
	return n.frame.Forward(n.embed(features, nn.Pass{})).Sigmoid()
}

func (n *Network) embed(features nn.Tensor, pass nn.Pass) nn.Tensor {
	x := n.encoder.Forward(features, pass)
	return pass.Dropout(n.gru.Forward(x.Reshape(x.Shape[0], x.Shape[timeAxis], x.Shape[channelAxis])))
}
