package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/onnx"
	"github.com/resct/resct-gpu/train/rundir"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "write a trained model as ONNX, from waveform to frame scores",
		UsageText: "resct-gpu export --model RUN|FILE [--out FILE.onnx]",
		Description: "The file needs only standard operators. Its metadata has the classes, sampling rate, frame length and thresholds.\n\n" +
			"Example:\n  resct-gpu export --model runs/first --out first.onnx",
		Flags: []cli.Flag{
			modelFlag(),
			&cli.StringFlag{Name: "out", Usage: "write to `FILE`, which ends in .onnx", DefaultText: "beside the model file"},
			overwriteFlag(),
		},
		Before: onlyFlags("model"),
		Action: runExport,
	}
}

func runExport(c *cli.Context) error {
	out := c.String("out")
	if out == "" {
		out = strings.TrimSuffix(model.Path(c.String("model")), filepath.Ext(model.FileName)) + ".onnx"
	} else if !strings.EqualFold(filepath.Ext(out), ".onnx") {
		return usage.Errorf("--out needs a file that ends in .onnx, not %q", out)
	}
	m, err := rundir.OpenModel(c.String("model"), c.App.ErrWriter)
	if err != nil {
		return err
	}
	target := outputTarget(c, out)
	target.Starts, target.Seal, target.Job = onnx.Start(), onnx.Comment, onnx.NetworkDigest(m) // so it may be exported again after tune
	if err := target.Write(func(file io.Writer) error { return onnx.Write(file, m) }); err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.App.Writer, out)
	return err
}
