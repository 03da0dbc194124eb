package labels

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/resct/resct-gpu/metrics"
)

// A Format is a form of file that events can be written in.
type Format struct {
	Name string
	// Suffix is set if a file holds only one recording's events. It follows the recording's name in the file's name.
	Suffix string

	header, footer string
	separator      rune // between cells, if they may need quotes
	row            func(w *Writer, row Row)
	begin, end     func(w *Writer, file string) // optional; called before and after each recording's rows
}

var (
	// TSV is DCASE's table of events.
	TSV = eventTable("tsv", '\t')

	// ClipLabels is DCASE's table of weak labels. It lists the classes of each recording's events, without their times.
	ClipLabels = Format{header: "filename\tevent_labels\n", separator: '\t', row: collectClass, end: writeClasses}

	formats = []Format{
		TSV,
		eventTable("csv", ','),
		{Name: "json", header: "[", footer: "\n]\n", begin: beginJSON, row: writeJSON, end: endJSON},
		{Name: "audacity", Suffix: ".txt", row: writeAudacity},
		{Name: "raven", Suffix: ".Table.1.selections.txt", header: ravenColumns, row: writeRaven},
	}
)

// FormatNamed finds a format of events by its name, in any letter case.
func FormatNamed(name string) (Format, bool) {
	at := slices.IndexFunc(formats, func(f Format) bool { return f.Name == strings.ToLower(name) })
	if at < 0 {
		return Format{}, false
	}
	return formats[at], true
}

// FormatNames lists the formats of events for a message: "tsv, csv, ... or raven".
func FormatNames() string {
	var names []string
	for _, f := range formats[:len(formats)-1] {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ") + " or " + formats[len(formats)-1].Name
}

// A Writer writes events in one format, recording after recording.
type Writer struct {
	format Format
	rate   int
	out    *bufio.Writer // keeps its first error, and returns it from Flush
	cells  *csv.Writer
	err    error // of encoding

	recordings int // finished so far
	// The rest describes the current recording.
	rows    int
	inParts bool
	classes []string
}

// NewWriter starts a file. The sample rate sets the top of Raven's selections; other formats do not use it.
func (f Format) NewWriter(out io.Writer, rate int) *Writer {
	w := &Writer{format: f, rate: rate, out: bufio.NewWriter(out)}
	w.cells = csv.NewWriter(w.out) // shares the buffer
	w.cells.Comma = f.separator
	w.printf("%s", f.header)
	return w
}

// Write writes and flushes a recording's events. Those of a live stream may come in several calls; last marks the final one.
func (w *Writer) Write(file string, events []metrics.Event, last bool) error {
	isFirst := !w.inParts
	w.inParts = w.inParts || !last
	if isFirst && w.format.begin != nil {
		w.format.begin(w, file)
	}
	for _, e := range events {
		w.format.row(w, Row{File: file, Event: e})
		w.rows++
	}
	if last && w.format.end != nil {
		w.format.end(w, file)
	}
	if last {
		w.recordings, w.rows, w.inParts, w.classes = w.recordings+1, 0, false, nil
	}
	return cmp.Or(w.err, w.out.Flush())
}

// Close completes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.printf("%s", w.format.footer)
	return w.out.Flush()
}

func (w *Writer) printf(format string, args ...any) { fmt.Fprintf(w.out, format, args...) }

func (w *Writer) printCells(cells ...string) { w.err = cmp.Or(w.err, w.cells.Write(cells)) }

func (w *Writer) toJSON(value any) []byte {
	text, err := json.Marshal(value)
	w.err = cmp.Or(w.err, err)
	return text
}

// eventTable gives a recording without events a row with its name alone, which shows that it was processed.
func eventTable(name string, separator rune) Format {
	return Format{
		Name:      name,
		header:    strings.Join([]string{"filename", "onset", "offset", "event_label"}, string(separator)) + "\n",
		separator: separator,
		row: func(w *Writer, r Row) {
			w.printCells(GuardText(r.File, separator), formatSeconds(r.Onset), formatSeconds(r.Offset), GuardText(r.Label, separator))
		},
		end: func(w *Writer, file string) {
			if w.rows == 0 {
				w.printCells(GuardText(file, separator), "", "", "")
			}
		},
	}
}

// formatSeconds gives three decimals, and up to six where they are needed.
func formatSeconds(seconds float64) string {
	s := strconv.FormatFloat(seconds, 'f', 6, 64)
	return s[:max(len(strings.TrimRight(s, "0")), len(s)-3)]
}

func collectClass(w *Writer, r Row) { w.classes = append(w.classes, r.Label) }

func writeClasses(w *Writer, file string) {
	slices.Sort(w.classes)
	w.printCells(file, strings.Join(slices.Compact(w.classes), ","))
}

func beginJSON(w *Writer, file string) {
	w.printf("%s\n{\"filename\":%s,\"events\":[%s", commaAfter(w.recordings), w.toJSON(file), w.jsonLineEnd())
}

func writeJSON(w *Writer, r Row) {
	w.printf("%s%s%s", commaAfter(w.rows), w.toJSON(r.Event), w.jsonLineEnd())
}

func endJSON(w *Writer, _ string) { w.printf("]}") }

// jsonLineEnd gives each event of a live stream its own line, so that it can be read at once. A whole recording takes one line.
func (w *Writer) jsonLineEnd() string {
	if w.inParts {
		return "\n"
	}
	return ""
}

func commaAfter(items int) string { return strings.Repeat(",", min(items, 1)) }

func writeAudacity(w *Writer, r Row) { w.printf("%.6f\t%.6f\t%s\n", r.Onset, r.Offset, r.Label) }

const ravenColumns = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"

// writeRaven selects all frequencies. It guards the label, since these tables are often opened in a spreadsheet.
func writeRaven(w *Writer, r Row) {
	w.printf("%d\tSpectrogram 1\t1\t%.6f\t%.6f\t0.0\t%.1f\t%s\n", w.rows+1, r.Onset, r.Offset, float64(w.rate)/2, GuardText(r.Label, '\t'))
}
