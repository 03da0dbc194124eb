package labels

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

var eventColumns = []column{fileColumn, onsetColumn, offsetColumn, classColumn}

// ReadEventRows reads a DCASE event table, with the columns filename, onset, offset and event_label, and refuses any
// other form. If some rows are faulty, it returns the others along with [Faults].
func ReadEventRows(path string) ([]Row, error) {
	t, err := openTable(path, eventColumns...)
	if err != nil {
		return nil, err
	}
	return collect(t, (*record).eventTableRow)
}

// ReadEvents reads a DCASE event table and groups it by recording, keeping the order of the rows.
func ReadEvents(path string) (metrics.Events, error) {
	rows, err := ReadEventRows(path)
	if err != nil {
		return nil, err
	}
	events := metrics.Events{}
	for _, row := range rows {
		clip := events[row.File]
		if row.Label != "" {
			clip = append(clip, row.Event)
		}
		events[row.File] = clip
	}
	return events, nil
}

// eventTableRow reads an event, or the name alone of a recording that has none.
func (r *record) eventTableRow() Row {
	file, row := r.file(), Row{Line: r.line}
	if !isMissing(r.text(onsetRole)) || !isMissing(r.text(offsetRole)) || !isMissing(r.text(classRole)) {
		row = r.event(r.text(classRole))
	}
	row.File = file
	return row
}

// eventOrUnnamed reads an event whose class may be left empty.
func (r *record) eventOrUnnamed() Row {
	class := r.text(classRole)
	row := r.event(cmp.Or(class, Unnamed))
	row.IsUnnamed = class == ""
	return row
}

func (r *record) event(class string) Row {
	e := metrics.Event{Onset: r.seconds(onsetRole), Offset: r.seconds(offsetRole), Label: norm.NFC.String(class)}
	r.fault = cmp.Or(r.fault, e.Validate())
	return Row{Line: r.line, Event: e}
}

// isMissing knows how pandas, R and spreadsheets write an absent value.
func isMissing(cell string) bool {
	return cell == "" || len(cell) <= 4 && slices.Contains([]string{"na", "nan", "n/a", "#n/a"}, strings.ToLower(cell))
}
