package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/internal/table"
	"github.com/resct/resct-gpu/metrics"
)

type eventWriter interface {
	Write(file string, events []metrics.Event) error
	Flush() error
}

var eventFormats = map[string]func(io.Writer) eventWriter{
	"tsv":  func(w io.Writer) eventWriter { return table.NewEventWriter(w, '\t') },
	"csv":  func(w io.Writer) eventWriter { return table.NewEventWriter(w, ',') },
	"json": func(w io.Writer) eventWriter { return &jsonEventWriter{out: w} },
}

func chooseEventFormat(format, out string) (func(io.Writer) eventWriter, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out), "."))
	switch {
	case audio.HasExtension(out) || extension == "safetensors":
		return nil, usagef("--out %s names a recording or a model, which the events would replace", out)
	case format == "" && eventFormats[extension] != nil:
		format = extension
	case format == "":
		format = "tsv"
	}
	if newWriter := eventFormats[strings.ToLower(format)]; newWriter != nil {
		return newWriter, nil
	}
	return nil, usagef("--format is tsv, csv or json, not %q", format)
}

// jsonEventWriter streams one array, with a line for each recording.
type jsonEventWriter struct {
	out     io.Writer
	started bool
}

func (w *jsonEventWriter) Write(file string, events []metrics.Event) error {
	line, err := json.Marshal(struct {
		File   string          `json:"filename"`
		Events []metrics.Event `json:"events"`
	}{file, events})
	if err != nil {
		return err
	}
	opening := "["
	if w.started {
		opening = ","
	}
	w.started = true
	_, err = fmt.Fprintf(w.out, "%s\n%s", opening, line)
	return err
}

func (w *jsonEventWriter) Flush() error {
	closing := "\n]\n"
	if !w.started {
		closing = "[]\n"
	}
	_, err := io.WriteString(w.out, closing)
	return err
}
