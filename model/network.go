package model

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

const (
	timeAxis      = 1
	frequencyAxis = 2 // of a feature map
	classAxis     = 2 // of an output

	attentionFloor = 1e-7
)

// Network is one copy of a network in a graph: an encoder, a GRU, and heads for frames and clips.
type Network struct {
	*nn.Weights
	encoder          block
	gru              *nn.GRU
	frame, attention *nn.Linear
}

// Declare adds the tensors of a network to a graph. The spec must be valid.
func (s Spec) Declare(g *graph.Graph, trainable bool) *Network {
	weights, d := nn.NewWeights(g, trainable), s.Design
	p := weights.Root()
	return &Network{
		Weights:   weights,
		encoder:   newEffiEncoder(p, d),
		gru:       nn.NewGRU(p.Sub("gru"), d.Head, d.GRUUnits, d.GRULayers),
		frame:     nn.NewLinear(p.Sub("frame"), 2*d.GRUUnits, len(s.Classes)),
		attention: nn.NewLinear(p.Sub("attention"), 2*d.GRUUnits, len(s.Classes)),
	}
}

// Output is what a network says about a batch.
type Output struct {
	Logits nn.Tensor // [clip, frame, class]
	Frames nn.Tensor // their sigmoids
	Clips  nn.Tensor // [clip, 1, class]: the frames, pooled by attention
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
	attention := n.attention.Forward(x).Softmax(classAxis).AtLeast(attentionFloor)
	return Output{logits, frames, frames.Mul(attention).Sum(timeAxis).Div(attention.Sum(timeAxis))}
}

// Detect records inference, which needs the frames alone.
func (n *Network) Detect(features nn.Tensor) nn.Tensor {
	return n.frame.Forward(n.embed(features, nn.Pass{})).Sigmoid()
}

func (n *Network) embed(features nn.Tensor, pass nn.Pass) nn.Tensor {
	clips := features.Shape[0]
	x := n.encoder.Forward(features.Reshape(clips, features.Shape[1], features.Shape[2], 1), pass)
	x = x.Reshape(clips, x.Shape[timeAxis], x.Shape.Last())
	return pass.Dropout(n.gru.Forward(pass.Dropout(x)))
}
