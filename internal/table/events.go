package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

var (
	fileColumn   = Column{"filename", "file"}
	onsetColumn  = Column{"onset", "onset (s)", "start", "start time"}
	offsetColumn = Column{"offset", "offset (s)", "end", "end time"}
	labelColumn  = Column{"event_label", "label", "class"}
)

// EventRow is one row of an event table. An empty Label declares a clip without events.
type EventRow struct {
	Line int
	File string
	metrics.Event
}

// ReadEventRows reads a DCASE event table, with the columns filename, onset, offset and event_label.
func ReadEventRows(path string) ([]EventRow, error) {
	t, err := Open(path, fileColumn, onsetColumn, offsetColumn, labelColumn)
	if err != nil {
		return nil, err
	}
	var rows []EventRow
	err = t.Each(func(r Row) error {
		row, err := readEventRow(r)
		rows = append(rows, row)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func readEventRow(r Row) (row EventRow, err error) {
	row.Line = r.Line
	if row.File, err = fileName(r); err != nil {
		return row, err
	}
	if isMissing(r.Text(1)) && isMissing(r.Text(2)) && isMissing(r.Text(3)) {
		return row, nil
	}
	if row.Onset, err = r.Number(1); err != nil {
		return row, err
	}
	if row.Offset, err = r.Number(2); err != nil {
		return row, err
	}
	row.Label = norm.NFC.String(r.Text(3))
	return row, row.Validate()
}

// isMissing knows how pandas, R and spreadsheets write an absent value.
func isMissing(cell string) bool {
	return cell == "" || len(cell) <= 4 && slices.Contains([]string{"na", "nan", "n/a", "#n/a"}, strings.ToLower(cell))
}

// fileName reads a row's first wanted column.
func fileName(r Row) (string, error) {
	name := r.Text(0)
	switch {
	case name == "":
		return "", errors.New("filename is empty")
	case len(r.cells) == 1 && len(r.table.Header) > 1 && strings.ContainsAny(name, "\t,; "):
		return "", fmt.Errorf("the row %.60q is not separated by %q as the header is", name, r.table.records.Comma)
	}
	return name, nil
}

// ReadEvents reads an event table and groups it by clip, keeping the order of the rows.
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

// EventWriter writes an event table, one clip at a time.
type EventWriter struct{ out *csv.Writer }

// NewEventWriter starts a table separated by '\t' or ','. The header is written with the first clip or by Flush.
func NewEventWriter(w io.Writer, separator rune) *EventWriter {
	return &EventWriter{newWriter(w, separator, []string{fileColumn[0], onsetColumn[0], offsetColumn[0], labelColumn[0]})}
}

// Write writes and flushes a clip's events. A clip without any gets a row with its name alone, which shows that it was processed.
func (w *EventWriter) Write(file string, events []metrics.Event) error {
	file = guardText(file, w.out.Comma)
	rows := make([][]string, 0, len(events)+1)
	for _, e := range events {
		rows = append(rows, []string{file, formatSeconds(e.Onset), formatSeconds(e.Offset), guardText(e.Label, w.out.Comma)})
	}
	if len(events) == 0 {
		rows = append(rows, []string{file, "", "", ""})
	}
	return w.out.WriteAll(rows)
}

// Flush makes sure that a table of no clips has its header.
func (w *EventWriter) Flush() error { return w.out.WriteAll(nil) }

func newWriter(w io.Writer, separator rune, header []string) *csv.Writer {
	out := csv.NewWriter(w)
	out.Comma = separator
	_ = out.Write(header) // the buffer keeps an error and gives it to every later call
	return out
}

// formatSeconds gives three decimals, and up to six where they are needed.
func formatSeconds(seconds float64) string {
	s := strconv.FormatFloat(seconds, 'f', 6, 64)
	return s[:max(len(strings.TrimRight(s, "0")), len(s)-3)]
}
