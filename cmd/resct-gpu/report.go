package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/report"
	"github.com/resct/resct-gpu/train"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "show a run, or several side by side, as one HTML page",
		UsageText: "resct-gpu report RUN... [--out FILE.html] [options]",
		Description: "The page has scores, curves, the classes' balance, and the best and worst validation clips with their audio.\n" +
			"It needs no other file and no network. A run may be unfinished.\n\n" +
			"Example:\n  resct-gpu report runs/first runs/second --out compared.html",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write to `FILE`, which ends in .html", DefaultText: "RUN/report.html, or report.html for several runs"},
			&cli.StringFlag{Name: "data", Usage: "find the runs' data in `DIR`, if it has moved"},
			noAudioFlag(),
			deviceFlag(),
		},
		Action: runReport,
	}
}

func noAudioFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-audio", Usage: "leave the sound of the recordings out of the report"}
}

func runReport(c *cli.Context) error {
	runs, out := c.Args().Slice(), c.String("out")
	switch {
	case len(runs) == 0:
		return wrongCall(c, "report needs a run folder")
	case out == "" && len(runs) == 1:
		out = filepath.Join(runs[0], report.FileName)
	case out == "":
		out = report.FileName
	case !slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(out))):
		return usage.Errorf("--out needs a file that ends in .html, not %q", out)
	}
	options := report.Options{NoAudio: c.Bool("no-audio"), Log: c.App.ErrWriter}
	if c.IsSet("data") {
		options.Data = &train.Data{Folder: c.String("data")}
	}
	if err := report.Write(c.Context, out, runs, deviceOptions(c), options); err != nil {
		return err
	}
	_, err := fmt.Fprintln(c.App.Writer, out)
	return err
}

// reportOnTraining updates a finished run's report. The model is saved by then, so a failure is only a warning.
func reportOnTraining(c *cli.Context, run string, data train.Data, backend graph.Backend) {
	options := report.Options{NoAudio: c.Bool("no-audio"), Data: &data, Log: c.App.ErrWriter}
	if path, err := report.Update(c.Context, run, backend, options); err != nil {
		fmt.Fprintf(c.App.ErrWriter, "Warning: the model is saved, but no report was written: %v\n", err)
	} else {
		fmt.Fprintf(c.App.Writer, "Report: %s\n", path)
	}
}
