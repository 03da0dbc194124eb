package main

import (
	"bufio"
	"context"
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
	d := detection{recordings: recordings, rules: m.PostProcessing, log: c.App.ErrWriter}
	if err := d.planFiles(c.String("out"), c.String("scores")); err != nil {
		return err
	}
	err = withDetector(c, m, func(detector *detect.Detector) error {
		write := func(out io.Writer) error { return d.write(c.Context, detector, newWriter(out)) }
		if c.String("out") == "" {
			return write(c.App.Writer)
		}
		return replaceFile(c.String("out"), write)
	})
	if err == nil && d.skipped > 0 {
		err = fmt.Errorf("%d of %d recordings were skipped", d.skipped, len(recordings))
	}
	return err
}

// A detection is one call of detect.
type detection struct {
	recordings []detect.Recording
	scoreFiles []string // one for each recording, or none
	rules      metrics.PostProcessing
	log        io.Writer
	skipped    int
}

// planFiles refuses, before any work, to write over a recording, or over a table of labels that is named like one.
func (d *detection) planFiles(out, scoreDir string) error {
	if existing, err := os.Stat(out); err == nil {
		for _, r := range d.recordings {
			if info, err := os.Stat(r.Path); err == nil && os.SameFile(info, existing) {
				return usagef("--out %s is one of the recordings, which the events would replace", out)
			}
		}
	}
	if scoreDir == "" {
		return nil
	}
	for _, name := range scoreFileNames(d.recordings) {
		file := filepath.Join(scoreDir, name)
		if holdsOtherThanScores(file) || filepath.Clean(out) == file {
			return usagef("--scores would replace %s, which is no table of scores: choose another folder", file)
		}
		d.scoreFiles = append(d.scoreFiles, file)
	}
	return nil
}

func holdsOtherThanScores(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewReader(io.LimitReader(file, 1<<20))
	header, _ := lines.ReadString('\n')
	row, _ := lines.ReadString('\n')
	return header != "" && (!strings.HasPrefix(header, "onset\toffset\t") || strings.Trim(row, "0123456789.e-\t\n") != "")
}

func (d *detection) write(ctx context.Context, detector *detect.Detector, out eventWriter) error {
	err := detector.ScoreAll(ctx, detect.Files(d.recordings), func(r detect.Result) error {
		recording := d.recordings[r.Index]
		if r.Err != nil {
			d.skipped++
			fmt.Fprintf(d.log, "Skipped %s: %s\n", recording.Path, strings.TrimPrefix(r.Err.Error(), recording.Path+": "))
			return nil
		}
		if d.scoreFiles != nil {
			if err := saveScores(d.scoreFiles[r.Index], r.Scores); err != nil {
				return err
			}
		}
		return out.Write(recording.Name, d.rules.Events(r.Scores))
	})
	switch {
	case err != nil:
		return err
	case d.skipped == len(d.recordings):
		return errors.New("no recording could be read")
	}
	return out.Flush()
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
	return replaceFile(path, func(out io.Writer) error { return table.WriteScores(out, scores) })
}
