package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/internal/table"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

func detectCommand() *cli.Command {
	return &cli.Command{
		Name:      "detect",
		Usage:     "find events in recordings of any length",
		UsageText: "resct-gpu detect --model RUN|FILE PATH... [options]",
		Description: "A path is a WAV, FLAC, Ogg Vorbis or MP3 file, or a folder of them.\n\n" +
			"Example:\n  resct-gpu detect --model runs/first recordings/ --out events.csv",
		Flags: []cli.Flag{
			modelFlag(),
			&cli.StringFlag{Name: "format", Usage: "write events as `FORMAT`: tsv, csv or json", DefaultText: "as --out ends, else tsv"},
			&cli.StringFlag{Name: "out", Usage: "write events to `FILE`", DefaultText: "standard output"},
			&cli.StringFlag{Name: "scores", Usage: "also write each recording's raw frame probabilities into `DIR`"},
			deviceFlag(),
		},
		Action: runDetect,
	}
}

func modelFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", Usage: "the trained model: a run folder or a model `FILE`"}
}

// withDetector runs work with the model on the device that --device names.
func withDetector(c *cli.Context, m *model.Model, work func(*detect.Detector) error) error {
	return onDevice(c, func(backend graph.Backend) error {
		detector, err := detect.New(m, backend)
		if err != nil {
			return err
		}
		return errors.Join(work(detector), detector.Close())
	})
}

func runDetect(c *cli.Context) error {
	if err := require(c, "model"); err != nil {
		return err
	}
	if !c.Args().Present() {
		return usagef("detect needs a recording or a folder; see %s --help", c.Command.HelpName)
	}
	newWriter, err := chooseEventFormat(c.String("format"), c.String("out"))
	if err != nil {
		return err
	}
	m, err := model.Load(c.String("model"))
	if err != nil {
		return err
	}
	recordings, err := detect.Find(c.Args().Slice()...)
	if err != nil {
		return err
	}
	return withDetector(c, m, func(detector *detect.Detector) error {
		return withOutput(c, func(out io.Writer) error {
			return writeDetections(c, detector, m.PostProcessing, recordings, newWriter(out))
		})
	})
}

// withOutput writes to the file that --out names, or else to standard output.
func withOutput(c *cli.Context, write func(io.Writer) error) error {
	if c.String("out") == "" {
		return write(c.App.Writer)
	}
	file, err := os.Create(c.String("out"))
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func writeDetections(c *cli.Context, detector *detect.Detector, rules metrics.PostProcessing, recordings []detect.Recording, out eventWriter) error {
	failed, scoreFiles := 0, scoreFileNames(recordings)
	err := detector.ScoreAll(c.Context, detect.Files(recordings), func(r detect.Result) error {
		if r.Err != nil {
			failed++
			file := recordings[r.Index].Path
			fmt.Fprintf(c.App.ErrWriter, "Skipped %s: %s\n", file, strings.TrimPrefix(r.Err.Error(), file+": "))
			return nil
		}
		if dir := c.String("scores"); dir != "" {
			if err := saveScores(filepath.Join(dir, scoreFiles[r.Index]), r.Scores); err != nil {
				return err
			}
		}
		return out.Write(recordings[r.Index].Name, rules.Events(r.Scores))
	})
	if err == nil {
		err = out.Flush()
	}
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of %d recordings were skipped", failed, len(recordings))
	}
	return err
}

// scoreFileNames replaces each extension by .tsv, as sed_scores_eval expects, unless two recordings would then share a file.
func scoreFileNames(recordings []detect.Recording) []string {
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	claims := map[string]int{}
	for _, r := range recordings {
		claims[strings.ToLower(stem(r.Name))]++
		claims[strings.ToLower(r.Name)]++
	}
	names := make([]string, len(recordings))
	for i, r := range recordings {
		if names[i] = stem(r.Name) + ".tsv"; claims[strings.ToLower(stem(r.Name))] > 1 {
			names[i] = r.Name + ".tsv"
		}
	}
	return names
}

func saveScores(path string, scores *metrics.Scores) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(table.WriteScores(file, scores), file.Close())
}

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
