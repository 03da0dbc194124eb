package labels

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

var (
	fileColumn   = Column{"filename", "file", "recording", "audio file", "sound file", "sound files", "file path", "path"}
	onsetColumn  = Column{"onset", "onset (s)", "start", "start time", "start (s)", "start time (s)", "start (sec)", "begin", "begin time", "begin time (s)"}
	offsetColumn = Column{"offset", "offset (s)", "end", "end time", "end (s)", "end time (s)", "end (sec)", "stop", "stop time"}
	labelColumn  = Column{"event_label", "label", "class", "annotation", "species", "event", "category"}
)

// Unnamed is the class of events that a label file marks without naming them.
const Unnamed = "event"

// EventRow is one row of an event table. An empty Label declares a clip without events.
type EventRow struct {
	Line int
	File string
	metrics.Event
	IsUnnamed bool // its Label is then Unnamed
}

// ReadEventRows reads a DCASE event table, with the columns filename, onset, offset and event_label. With faults in
// some rows, it still returns the others.
func ReadEventRows(path string) ([]EventRow, error) {
	t, err := Open(path, fileColumn, onsetColumn, offsetColumn, labelColumn)
	if err != nil {
		return nil, err
	}
	return collect(t, readEventRow)
}

// collect returns the rows that can be read, and the faults of the others.
func collect[T any](t *Table, read func(Row) (T, error)) (rows []T, err error) {
	err = t.Each(func(r Row) error {
		row, err := read(r)
		if err == nil {
			rows = append(rows, row)
		}
		return err
	})
	return rows, err
}

func readEventRow(r Row) (EventRow, error) {
	file, err := fileName(r)
	if err != nil || isMissing(r.Text(1)) && isMissing(r.Text(2)) && isMissing(r.Text(3)) {
		return EventRow{Line: r.Line, File: file}, err
	}
	row, err := r.event(1, 2, r.Text(3))
	row.File = file
	return row, err
}

// event reads the times in two of the columns given to Open.
func (r Row) event(onset, offset int, label string) (row EventRow, err error) {
	row.Line, row.Label = r.Line, norm.NFC.String(label)
	if row.Onset, err = r.seconds(onset); err != nil {
		return row, err
	}
	if row.Offset, err = r.seconds(offset); err != nil {
		return row, err
	}
	return row, row.Validate()
}

// clockTime is minutes and seconds, with or without hours before them, as players and spreadsheets show a time.
var clockTime = regexp.MustCompile(`^(?:(\d{1,3}):([0-5]?\d)|(\d{1,4})):([0-5]\d)(?:[.,](\d+))?$`)

func (r Row) seconds(i int) (float64, error) {
	cell := r.Text(i)
	if !strings.Contains(cell, ":") || !clockTime.MatchString(cell) {
		return r.Number(i)
	}
	parts := clockTime.FindStringSubmatch(cell)
	whole := 0
	for _, digits := range []string{parts[1], parts[2] + parts[3], parts[4]} {
		n, _ := strconv.Atoi(digits) // no hours are 0
		whole = 60*whole + n
	}
	return strconv.ParseFloat(fmt.Sprintf("%d.%s0", whole, parts[5]), 64)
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
		return "", fmt.Errorf("the row %.60q is not separated by %q as the header is", name, r.table.separator)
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
	file = GuardText(file, w.out.Comma)
	rows := make([][]string, 0, len(events)+1)
	for _, e := range events {
		rows = append(rows, []string{file, formatSeconds(e.Onset), formatSeconds(e.Offset), GuardText(e.Label, w.out.Comma)})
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
