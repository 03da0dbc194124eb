package method

import (
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

// A Target holds labels from 0 to 1, and which of them are unknown. It keeps the two together, so that no method can
// learn from an unknown label by mistake.
type Target struct {
	values  nn.Tensor
	unknown nn.Tensor // above 0 where the label is unknown; nil if the data has none, which spares the work
}

func newTarget(g *graph.Graph, hasUnknown bool, shape ...int) Target {
	t := Target{values: g.Input(graph.Float32, shape...)}
	if hasUnknown {
		t.unknown = g.Input(graph.Float32, shape...)
	}
	return t
}

// Values returns the labels alone, in which an unknown one looks like any other.
func (t Target) Values() nn.Tensor { return t.values }

// Map cuts, moves or mixes the labels as f does. A label that takes any share of an unknown one is unknown.
func (t Target) Map(f func(nn.Tensor) nn.Tensor) Target {
	if t.values = f(t.values); t.unknown != nil {
		t.unknown = f(t.unknown)
	}
	return t
}

// Mean is the mean of a loss over the known labels, or 0 if there are none.
func (t Target) Mean(loss Loss, p Prediction) nn.Tensor {
	each := loss(p, t.values)
	if t.unknown == nil {
		return each.MeanAll()
	}
	known := above(t.unknown, 0).Complement()
	return each.Mul(known).MeanAll().Div(known.MeanAll().ClampMin(1 / float32(known.Size())))
}

// BCE is the mean binary cross entropy over the known labels.
func (t Target) BCE(p Prediction) nn.Tensor { return t.Mean(Prediction.Entropy, p) }
