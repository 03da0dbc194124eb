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

// ReadTruth reads a table of events to score against, with its absences, fractions and unknown stretches.
func ReadTruth(path string) (truth metrics.Truth, err error) {
	rows, err := ReadEventRows(path)
	for _, row := range rows {
		if row.IsClipLabel {
			row.Offset = metrics.MaxSeconds
			if row.Value.IsHeard() {
				row.Value = Unknown // it does not say where
			}
		}
		if row.Label != "" || row.Value == Unknown {
			truth.Add(row.File, row.Value.Mark(row.Event))
		} else {
			truth.Add(row.File)
		}
	}
	return truth, err
}
