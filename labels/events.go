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
	t.locate(valueColumn)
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
		if row.Label != "" && row.Value.IsHeard() {
			clip = append(clip, row.Event)
		}
		events[row.File] = clip
	}
	return events, nil
}

// eventTableRow reads an event, or the name alone of a recording that has none.
func (r *record) eventTableRow() Row {
	file, row, value := r.file(), Row{Line: r.line}, Present
	if cell := r.text(valueRole); cell != "" {
		var ok bool
		if value, ok = parseValue(cell); !ok {
			r.failf("the value %.40q is not from 0 to 1, or ?", cell)
		}
	}
	switch class := r.text(classRole); {
	case isMissing(r.text(onsetRole)) && isMissing(r.text(offsetRole)) && r.text(valueRole) != "":
		row.Label, row.IsClipLabel = norm.NFC.String(class), true
	case class == "" && value == Unknown:
		row = r.event(Unnamed)
		row.Label = ""
	case !isMissing(r.text(onsetRole)) || !isMissing(r.text(offsetRole)) || !isMissing(class):
		row = r.event(class)
	}
	row.File, row.Value = file, value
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
