package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/model"
)

func detectCommand() *cli.Command {
	share := shardFlag()
	share.DefaultText = "all"
	return &cli.Command{
		Name:      "detect",
		Usage:     "find events in recordings of any length, or in a live stream",
		UsageText: "resct-gpu detect --model RUN|FILE PATH... [options]",
		Description: "A path is a WAV, FLAC, Ogg Vorbis or MP3 file, a folder of them, or - for standard input.\n" +
			"With --out, repeating an interrupted command skips the recordings that are done.\n\n" +
			"Examples:\n  resct-gpu detect --model runs/first recordings/ --out events.csv\n" +
			"  resct-gpu detect --model runs/first recordings/ --format audacity --out labels/\n" +
			"  arecord -f S16_LE -r 16000 -t raw | resct-gpu detect --model runs/first --raw 16000 -",
		Flags: []cli.Flag{
			modelFlag(),
			&cli.StringFlag{Name: "format", Usage: "write events as `FORMAT`: " + labels.FormatNames(), DefaultText: "as --out ends, else tsv"},
			&cli.StringFlag{Name: "out", Usage: "write events to `PATH`: a file, or a folder for audacity and raven files", DefaultText: "standard output"},
			&cli.StringFlag{Name: "scores", Usage: "also write each recording's raw frame probabilities into `DIR`"},
			&cli.StringFlag{Name: "pictures", Usage: "also draw each recording's spectrogram and events into `DIR`"},
			&cli.StringFlag{Name: "raw", Usage: "take standard input for 16-bit little-endian samples at `RATE[,CHANNELS]`"},
			share,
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

func runDetect(c *cli.Context) (err error) {
	if err := require(c, "model"); err != nil {
		return err
	}
	paths := c.Args().Slice()
	live := slices.Contains(paths, "-")
	switch {
	case len(paths) == 0:
		return usagef("detect needs a recording, a folder or -; see %s --help", c.Command.HelpName)
	case live && (len(paths) > 1 || c.IsSet("shard")):
		return usagef("- stands for standard input, and goes with no other path and no --shard")
	case !live && c.IsSet("raw"):
		return usagef("--raw describes standard input: give - as the path")
	}
	o := outputs{events: c.String("out"), scores: c.String("scores"), pictures: c.String("pictures"), stdout: c.App.Writer}
	if o.format, err = chooseEventFormat(c.String("format"), o.events); err != nil {
		return err
	}
	if live {
		return detectLive(c, o)
	}
	return detectFiles(c, o, paths)
}

func detectFiles(c *cli.Context, o outputs, paths []string) (err error) {
	a := archive{outputs: o, share: shard.All, log: c.App.ErrWriter}
	// Unasked, the tasks of a job array that each have their own files would pass over most of them.
	if c.IsSet("shard") {
		if a.share, err = chooseShard(c); err != nil {
			return err
		}
	}
	if a.model, err = model.Load(c.String("model")); err != nil {
		return err
	}
	recordings, err := detect.Find(paths...)
	if err != nil {
		return err
	}
	if err := a.chooseLayout(paths, len(recordings)); err != nil {
		return err
	}
	if a.tasks, err = a.plan(recordings); err != nil {
		return err
	}
	err = withDetector(c, a.model, func(detector *detect.Detector) error {
		return a.run(c.Context, detector, c.String("device")+" "+c.String("precision"))
	})
	if err == nil && a.skipped > 0 {
		err = fmt.Errorf("%d of %d recordings were skipped", a.skipped, len(shard.Take(a.share, a.tasks)))
	}
	return err
}
