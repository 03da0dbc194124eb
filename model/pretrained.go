package model

import (
	"iter"

	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model/mobilenet"
)

// Pretrained returns the network, still without classes, whose frozen backbone a checkpoint holds. It also returns that
// backbone's tensors under the network's names, to be copied over those of a [New] model.
func Pretrained(checkpoint nn.State) (Spec, nn.State, error) {
	n, backbone, err := mobilenet.Import(checkpoint)
	if err != nil {
		return Spec{}, nil, err
	}
	return specOf(n), backbone, nil
}

// BackboneWidth is the number of features that [Network.Backbone] gives for a frame, or 0 if there is no backbone.
func (s Spec) BackboneWidth() int {
	if e, ok := s.Design.Encoder.(*mobilenet.Encoder); ok {
		return e.Width(s.Features.Bands)
	}
	return 0
}

// HasFrozenBackbone reports whether there is a backbone, and training leaves all of it as it is.
func (s Spec) HasFrozenBackbone() bool {
	e, ok := s.Design.Encoder.(*mobilenet.Encoder)
	return ok && e.Tuned == 0
}

// Mirrors reports whether detection fills the window of a short recording with its reflections, and not with silence. A
// backbone's gates average over the window, so silence would change the features of every frame.
func (s Spec) Mirrors() bool { return s.BackboneWidth() > 0 }

// Backbone records the frozen part of a pretrained network, from [clip, frame, band] to Float32 [clip, frame, feature].
func (n *Network) Backbone(features nn.Tensor) nn.Tensor {
	return n.encoder.(*mobilenet.Layers).Backbone(features)
}

// Head is the rest of a pretrained network, with the same weights. It takes the result of [Network.Backbone] as features.
func (n *Network) Head() *Network {
	head := *n
	head.encoder = n.encoder.(*mobilenet.Layers).Head
	return &head
}

// Standardise fits a pretrained network's head to the backbone's features of some clips, each [frame, feature].
func (m *Model) Standardise(clips iter.Seq[[]float32]) { mobilenet.Standardise(m.Weights, clips) }
