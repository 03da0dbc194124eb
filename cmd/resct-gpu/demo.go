package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/demo"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/train"
)

const timelineWidth = 50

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
		Before: onlyFlags(),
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
	o := demo.Options{
		Data: filepath.Join(dir, "data"), Run: filepath.Join(dir, "run"), Cache: filepath.Join(scratch, "cache"),
		Log: c.App.ErrWriter, Progress: progressLines(c.App.ErrWriter, "soundscapes mixed"),
	}
	return onDevice(c, func(backend graph.Backend) error {
		result, err := demo.Run(c.Context, backend, o)
		if err != nil && !c.IsSet("out") {
			return cmp.Or(context.Cause(c.Context), err) // drop the advice to resume, since nothing is kept
		} else if err != nil {
			return err
		}
		printDemo(c.App.Writer, result)
		if !c.IsSet("out") {
			fmt.Fprintln(c.App.Writer, "To keep the model and get a report with pictures and sound: resct-gpu demo --out demo")
			return nil
		}
		reportOnTraining(c, o.Run, train.Data{Folder: o.Data, Cache: o.Cache}, backend)
		fmt.Fprintf(c.App.Writer, "Next: resct-gpu detect --model %s %s\n", o.Run, filepath.Join(o.Data, "validation"))
		return nil
	})
}

func printDemo(out io.Writer, result *demo.Result) {
	for _, clip := range result.Examples {
		fmt.Fprintf(out, "\n%-20s 0 s%*d s\n", clip.Name, timelineWidth-3, demo.ClipSeconds)
		for _, class := range result.Classes {
			if truth, detected := timeline(clip.Truth, class), timeline(clip.Detected, class); strings.Contains(truth+detected, "#") {
				fmt.Fprintf(out, "  %-9s %-8s |%s|\n  %-9s %-8s |%s|\n", class, "truth", truth, "", "detected", detected)
			}
		}
	}
	fmt.Fprintf(out, "\nOn %d held-out clips: %s\n", demo.ValidationClips, result.Validation)
}

// timeline draws the events of one class in a demo clip.
func timeline(events []metrics.Event, class string) string {
	line := []byte(strings.Repeat(" ", timelineWidth))
	for i := range line {
		seconds := (float64(i) + 0.5) * demo.ClipSeconds / timelineWidth
		if slices.ContainsFunc(events, func(e metrics.Event) bool { return e.Label == class && e.Onset <= seconds && seconds < e.Offset }) {
			line[i] = '#'
		}
	}
	return string(line)
}
