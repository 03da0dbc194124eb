package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

type eventWriter interface {
	// Write writes and flushes the next events of a recording, and is told whether they are its last.
	Write(file string, events []metrics.Event, last bool) error
	Close() error
}

type eventFormat struct {
	open   func(out io.Writer, rate int) eventWriter
	suffix string // of its files, if each holds one recording
}

const eventFormatNames = "tsv, csv, json, audacity or raven"

var eventFormats = map[string]eventFormat{
	"tsv":      {open: func(w io.Writer, _ int) eventWriter { return &dcaseWriter{table: labels.NewEventWriter(w, '\t')} }},
	"csv":      {open: func(w io.Writer, _ int) eventWriter { return &dcaseWriter{table: labels.NewEventWriter(w, ',')} }},
	"json":     {open: func(w io.Writer, _ int) eventWriter { return &jsonWriter{out: bufio.NewWriter(w)} }},
	"audacity": {openAudacity, ".txt"},
	"raven":    {openRaven, ".Table.1.selections.txt"},
}

func chooseEventFormat(name, out string) (eventFormat, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out), "."))
	if audio.HasExtension(out) || extension == "safetensors" {
		return eventFormat{}, usagef("--out %s names a recording or a model, which the events would replace", out)
	}
	if format, ok := eventFormats[extension]; ok && name == "" {
		return format, nil
	}
	if format, ok := eventFormats[strings.ToLower(cmp.Or(name, "tsv"))]; ok {
		return format, nil
	}
	return eventFormat{}, usagef("--format is %s, not %q", eventFormatNames, name)
}

type dcaseWriter struct {
	table *labels.EventWriter
	heard bool // the recording has had an event
}

func (w *dcaseWriter) Write(file string, events []metrics.Event, last bool) error {
	heard := w.heard || len(events) > 0
	w.heard = heard && !last
	if last && !heard {
		return w.table.Write(file, nil)
	}
	for rows := range slices.Chunk(events, 4096) {
		if err := w.table.Write(file, rows); err != nil {
			return err
		}
	}
	return w.table.Flush()
}

func (w *dcaseWriter) Close() error { return w.table.Flush() }

// jsonWriter streams one array, with a line for each recording, or for each event of a live stream.
type jsonWriter struct {
	out           *bufio.Writer
	files, events int // begun so far, and of the open one
	open          bool
}

func (w *jsonWriter) Write(file string, events []metrics.Event, last bool) error {
	lineEnd := "\n"
	if last && !w.open {
		lineEnd = ""
	}
	if !w.open {
		name, _ := json.Marshal(file)
		fmt.Fprintf(w.out, "%s\n{\"filename\":%s,\"events\":[%s", separator(w.files, "["), name, lineEnd)
		w.files, w.events = w.files+1, 0
	}
	for _, e := range events {
		text, err := json.Marshal(e)
		if err != nil {
			return err
		}
		fmt.Fprintf(w.out, "%s%s%s", separator(w.events, ""), text, lineEnd)
		w.events++
	}
	w.open = !last
	if last {
		fmt.Fprint(w.out, "]}")
	}
	return w.out.Flush()
}

func separator(before int, opening string) string {
	if before == 0 {
		return opening
	}
	return ","
}

func (w *jsonWriter) Close() error {
	if w.files == 0 {
		fmt.Fprint(w.out, "[")
	}
	fmt.Fprint(w.out, "\n]\n")
	return w.out.Flush()
}

// A labelWriter has a line for each event of one recording.
type labelWriter struct {
	out  *bufio.Writer
	line func(metrics.Event) string
}

func (w labelWriter) Write(_ string, events []metrics.Event, _ bool) error {
	for _, e := range events {
		fmt.Fprintln(w.out, w.line(e))
	}
	return w.out.Flush()
}

func (w labelWriter) Close() error { return w.out.Flush() }

func openAudacity(out io.Writer, _ int) eventWriter {
	return labelWriter{bufio.NewWriter(out), func(e metrics.Event) string {
		return fmt.Sprintf("%.6f\t%.6f\t%s", e.Onset, e.Offset, e.Label)
	}}
}

// openRaven selects all the frequencies that the model hears.
func openRaven(out io.Writer, rate int) eventWriter {
	selection := 0
	w := labelWriter{bufio.NewWriter(out), func(e metrics.Event) string {
		selection++
		e.Label = labels.GuardText(e.Label, '\t') // these tables are often opened in a spreadsheet
		return fmt.Sprintf("%d\tSpectrogram 1\t1\t%.6f\t%.6f\t0.0\t%.1f\t%s", selection, e.Onset, e.Offset, float64(rate)/2, e.Label)
	}}
	fmt.Fprintln(w.out, "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation")
	return w
}
