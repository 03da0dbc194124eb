package method

import (
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A Layout counts the clips in the three parts of a batch, in their order: with frame labels, with clip labels, and without.
type Layout struct{ Strong, Weak, Unlabeled int }

func (l Layout) Labelled() int { return l.Strong + l.Weak }
func (l Layout) Clips() int    { return l.Labelled() + l.Unlabeled }

func (l Layout) All() Span           { return Span{0, l.Clips()} }
func (l Layout) StrongPart() Span    { return Span{0, l.Strong} }
func (l Layout) WeakPart() Span      { return Span{l.Strong, l.Labelled()} }
func (l Layout) UnlabeledPart() Span { return Span{l.Labelled(), l.Clips()} }

// A Span is the rows of a batch with From ≤ row < To. Of and RowsOf cut them from an output and from a tensor.
type Span struct{ From, To int }

func (s Span) Size() int                      { return s.To - s.From }
func (s Span) Of(o model.Output) model.Output { return o.Slice(s.From, s.To) }
func (s Span) RowsOf(t nn.Tensor) nn.Tensor   { return t.Slice(s.From, s.To) }
