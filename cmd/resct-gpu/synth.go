package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/synth"
)

func synthCommand() *cli.Command {
	var library synth.Library
	var options synth.Options
	var seed int
	return &cli.Command{
		Name:      "synth",
		Usage:     "mix isolated sounds over backgrounds into labelled soundscapes",
		UsageText: "resct-gpu synth BANK --out DIR [options]",
		Description: "The bank has a folder of recordings for each class, and one named background; or, as for Scaper, foreground/\n" +
			"and background/. The result is a data folder for train. The same bank and options give the same files.\n\n" +
			"Example:\n  resct-gpu synth sounds/ --background Rain --background Wind --out scapes --clips 2000",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write into `DIR`, which must be new or empty"},
			&cli.StringSliceFlag{Name: "background", Usage: "take backgrounds from `DIR`: a path, or the name of a folder in the bank", KeepSpace: true},
			wholeNumber(&options.Synthetic, 1, &cli.StringFlag{Name: "clips", Value: "1000", Usage: "make `N` soundscapes for training"}),
			wholeNumber(&options.Validation, 0, &cli.StringFlag{Name: "validation", Usage: "make `N` more, from recordings that the others never use", DefaultText: "a fifth of --clips"}),
			&cli.Float64Flag{Name: "seconds", Destination: &options.Seconds, Value: 10, Usage: "the `LENGTH` of a soundscape"},
			wholeNumber(&library.Rate, audio.MinRate, &cli.StringFlag{Name: "rate", Value: "16000", Usage: "the sampling rate in `HZ`"}),
			wholeNumber(&options.MostEvents, 1, &cli.StringFlag{Name: "events", Usage: "put 1 to `N` events in each", DefaultText: "6 in 10 s"}),
			&cli.StringFlag{Name: "snr", Value: fmt.Sprintf("%g,%g", synth.DefaultSNR.Low, synth.DefaultSNR.High), Usage: "set events `LOW,HIGH` dB above the background"},
			&cli.Float64Flag{Name: "pitch", Destination: &library.Semitones, Usage: "play each event up to `SEMITONES` higher and faster, or lower and slower"},
			wholeNumber(&seed, 0, &cli.StringFlag{Name: "seed", Value: "1", Usage: "draw all random numbers from `N`"}),
		},
		Action: func(c *cli.Context) error {
			options.Seed = uint64(seed)
			return runSynth(c, library, options)
		},
	}
}

func runSynth(c *cli.Context, library synth.Library, options synth.Options) (err error) {
	if err := require(c, "out"); err != nil {
		return err
	}
	if c.NArg() != 1 {
		return wrongCall(c, "synth needs one folder of sounds")
	}
	if !c.IsSet("validation") {
		options.Validation = options.Synthetic / 5
	}
	if options.SNR, err = parseSNR(c.String("snr")); err != nil {
		return err
	}
	library.Dir, library.Backgrounds = c.Args().First(), c.StringSlice("background")
	if err := library.Validate(options); err != nil {
		return usage.Wrap(err)
	}
	log := c.App.ErrWriter
	library.Progress, options.Progress = progressLines(log, "recordings of a folder decoded"), progressLines(log, "soundscapes mixed")
	library.Warn = func(warning string) { fmt.Fprintf(log, "Warning: %s\n", warning) }
	classes, err := library.Write(c.Context, c.String("out"), options)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.App.Writer, "Classes: %s\nWrote %s for training and %d for validation into %s\n",
		wording.Abridge(classes), wording.Count(options.Synthetic, "soundscape"), options.Validation, c.String("out"))
	return nil
}

func parseSNR(flag string) (*synth.Range, error) {
	lowText, highText, _ := strings.Cut(flag, ",")
	low, badLow := strconv.ParseFloat(strings.TrimSpace(lowText), 64)
	high, badHigh := strconv.ParseFloat(strings.TrimSpace(highText), 64)
	if badLow != nil || badHigh != nil {
		return nil, usage.Errorf("--snr needs two numbers, such as 6,30, not %q", flag)
	}
	return &synth.Range{Low: low, High: high}, nil
}
