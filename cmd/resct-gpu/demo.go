package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/synth"
	"github.com/resct/resct-gpu/train"
)

const (
	demoSeconds    = 5
	demoClipsShown = 3
	timelineWidth  = 50
)

var demoData = synth.Options{Seed: 1, Seconds: demoSeconds, Strong: 300, Weak: 60, Unlabeled: 450, Validation: 100}

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "train and test a small detector on synthetic sounds",
		UsageText: "resct-gpu demo [options]",
		Description: "Needs no download and no GPU. It keeps nothing, unless --out names a folder.\n\n" +
			"Example:\n  resct-gpu demo --out demo",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "keep the data, the run and its report in `DIR`"},
			deviceFlag(),
		},
		Before: noPaths,
		Action: runDemo,
	}
}

func runDemo(c *cli.Context) error {
	scratch, err := os.MkdirTemp("", "resct-gpu-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dir := cmp.Or(c.String("out"), scratch)
	data, run := filepath.Join(dir, "data"), filepath.Join(dir, "run")

	return onDevice(c, func(backend graph.Backend) error {
		if err := prepareDemo(c, data, run); err != nil {
			return err
		}
		config, err := demoConfig(train.Data{Folder: data, Cache: filepath.Join(scratch, "cache")})
		if err != nil {
			return err
		}
		last, err := train.Run(c.Context, config, run, backend, c.App.ErrWriter)
		if err != nil && !c.IsSet("out") {
			return cmp.Or(context.Cause(c.Context), err) // there will be nothing to resume
		} else if err != nil {
			return err
		}
		if err := showDetections(c.Context, c.App.Writer, run, data, backend); err != nil {
			return err
		}
		fmt.Fprintf(c.App.Writer, "\nOn %d held-out clips: %s\n", demoData.Validation, last.Validation)
		if !c.IsSet("out") {
			fmt.Fprintln(c.App.Writer, "To keep the model and get a report with pictures and sound: resct-gpu demo --out demo")
			return nil
		}
		reportOnTraining(c, run, config.Data, backend)
		fmt.Fprintf(c.App.Writer, "Next: resct-gpu detect --model %s %s\n", run, filepath.Join(data, "validation"))
		return nil
	})
}

// prepareDemo makes the run folder once the data is whole, by which a repeated demo knows to resume.
func prepareDemo(c *cli.Context, data, run string) error {
	_, noData := os.Stat(data)
	if _, noRun := os.Stat(run); noData == nil && noRun == nil {
		return nil
	}
	fmt.Fprintln(c.App.ErrWriter, "Synthesising soundscapes")
	options := demoData
	options.Progress = progressLines(c.App.ErrWriter, "soundscapes mixed")
	if err := synth.Write(c.Context, data, synth.Builtin(), options); err != nil {
		return err
	}
	return os.MkdirAll(run, 0o777)
}

// demoConfig is the paper's method, hurried: a few hundred steps need a higher rate and a teacher with a short memory.
func demoConfig(data train.Data) (train.Config, error) {
	c, err := train.Preset(train.PaperPreset)
	c.Data, c.Model, c.ClipSeconds = data, "efficrnn-tiny", demoSeconds
	c.Batch, c.Steps = []int{8, 2, 6}, 300
	c.LearningRate, c.WarmUp, c.TeacherDecay, c.Dropout = 0.003, 0.15, 0.95, 0.2
	return c, err
}

func showDetections(ctx context.Context, out io.Writer, run, data string, backend graph.Backend) error {
	truth, err := labels.ReadEvents(filepath.Join(data, "validation.tsv"))
	if err != nil {
		return err
	}
	m, err := model.Load(run)
	if err != nil {
		return err
	}
	detector, err := detect.New(m, backend)
	if err != nil {
		return err
	}
	defer detector.Close()
	names := slices.Sorted(maps.Keys(truth))
	for _, name := range names[:min(demoClipsShown, len(names))] {
		scores, err := detector.Score(ctx, detect.File(filepath.Join(data, "validation", name)))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\n%-20s 0 s%*d s\n", name, timelineWidth-3, demoSeconds)
		found := m.PostProcessing.Events(scores)
		for _, class := range m.Classes {
			if expected, detected := timeline(truth[name], class), timeline(found, class); strings.Contains(expected+detected, "#") {
				fmt.Fprintf(out, "  %-9s %-8s |%s|\n  %-9s %-8s |%s|\n", class, "truth", expected, "", "detected", detected)
			}
		}
	}
	return nil
}

// timeline draws the events of one class in a demo clip.
func timeline(events []metrics.Event, class string) string {
	line := []byte(strings.Repeat(" ", timelineWidth))
	for i := range line {
		seconds := (float64(i) + 0.5) * demoSeconds / timelineWidth
		if slices.ContainsFunc(events, func(e metrics.Event) bool { return e.Label == class && e.Onset <= seconds && seconds < e.Offset }) {
			line[i] = '#'
		}
	}
	return string(line)
}
