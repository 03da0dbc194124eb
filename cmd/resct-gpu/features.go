package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture"
)

func featuresCommand() *cli.Command {
	return &cli.Command{
		Name:      "features",
		Usage:     "write the log-mel features of a recording",
		UsageText: "resct-gpu features FILE --out X.npy|X.png [options]",
		Description: "The features are mel bands by frames, scaled to about [-1, 1]: as a trained --model hears them, or else as\n" +
			"in the papers.\n\n" +
			"Example:\n  resct-gpu features dog.wav --out dog.png",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write a NumPy array or a picture to `FILE`, which ends in .npy or .png"},
			&cli.StringFlag{Name: "model", Value: "efficrnn", Usage: "use the front end of `MODEL`: a network's name, a run folder or a model file"},
			overwriteFlag(),
			deviceFlag(),
		},
		Action: runFeatures,
	}
}

var featureFormats = map[string]struct {
	starts string
	write  func(*tensor.Dense, io.Writer) error
}{
	".npy": {"\x93NUMPY", features.WriteNpy},
	".png": {picture.PNGStart, picture.WriteFeatures},
}

func runFeatures(c *cli.Context) error {
	format, ok := featureFormats[strings.ToLower(filepath.Ext(c.String("out")))]
	if c.NArg() != 1 || !ok {
		return wrongCall(c, "features needs one recording, and an --out that ends in .npy or .png")
	}
	target := outputTarget(c, c.String("out"))
	target.Starts = format.starts
	if err := target.Check(); err != nil {
		return err
	}
	spec, err := namedOrTrained(c.String("model"))
	if err != nil {
		return err
	}
	recording, err := spec.Features.ReadFile(c.Args().First())
	if err != nil {
		return err
	}
	return onDevice(c, func(backend graph.Backend) error {
		values, err := spec.Features.Compute(recording, backend)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Args().First(), err)
		}
		return target.Write(func(file io.Writer) error {
			out := bufio.NewWriter(file)
			return cmp.Or(format.write(values, out), out.Flush())
		})
	})
}

// namedOrTrained reads --model, which is a network's name or a trained model.
func namedOrTrained(name string) (model.Spec, error) {
	spec, unknown := model.Named(name)
	if unknown == nil {
		return spec, nil
	}
	if _, err := os.Stat(name); err != nil {
		return spec, usage.Errorf("%w, or a trained model", unknown)
	}
	m, err := model.Load(name)
	if err != nil {
		return spec, err
	}
	return m.Spec, nil
}
