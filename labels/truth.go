package labels

import "github.com/resct/resct-gpu/metrics"

// Mark gives an event this value.
func (v Value) Mark(e metrics.Event) metrics.Mark {
	if f, isKnown := v.Fraction(); isKnown {
		return metrics.Mark{Event: e, Value: f}
	}
	return metrics.Mark{Event: e, Value: metrics.Unknown}
}

// RowOf returns a mark as a row.
func RowOf(m metrics.Mark) Row {
	if m.Value == metrics.Unknown {
		return Row{Event: m.Event, Value: Unknown}
	}
	return Row{Event: m.Event, Value: Fraction(m.Value)}
}
