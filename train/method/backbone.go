package method

import (
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// An Embedding is what a frozen backbone makes of some features. Student and teacher share it.
type Embedding struct {
	Computed nn.Tensor
	// Used is what the heads take. If batches are reused, it is an input, so that the backbone need not run in each step.
	Used     nn.Tensor
	features nn.Tensor
}

// throughBackbone makes the step's passes start from embeddings, if the network has a frozen backbone.
func (s *Step) throughBackbone() {
	if !s.Spec.HasFrozenBackbone() {
		return
	}
	forward := s.forward
	s.forward = func(n *model.Network, x nn.Tensor, pass nn.Pass) model.Output {
		return forward(n.Head(), s.embed(x), pass)
	}
}

func (s *Step) embed(features nn.Tensor) nn.Tensor {
	if i := slices.IndexFunc(s.Embeddings, func(e Embedding) bool { return e.features == features }); i >= 0 {
		return s.Embeddings[i].Used
	}
	computed := s.Student.Backbone(features).Keep()
	used := computed
	if s.options.Reuse > 1 {
		used = s.Graph.Input(graph.Float32, computed.Shape...)
	}
	s.Embeddings = append(s.Embeddings, Embedding{computed, used, features})
	return used
}
