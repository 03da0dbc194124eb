package main

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/tomlfile"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/sweep"
	"github.com/resct/resct-gpu/train"
)

// settingFlags are those that trainConfig reads.
func settingFlags(except ...string) []cli.Flag {
	return slices.DeleteFunc([]cli.Flag{
		&cli.StringFlag{Name: "data", Usage: "train on the recordings in `DIR`"},
		&cli.StringFlag{Name: "config", Usage: "read settings from a TOML `FILE`"},
		presetFlag("best, or paper if a method is named"),
		&cli.StringFlag{Name: "init", Usage: "fine-tune a trained `MODEL`, a run folder or a file, also on new classes"},
		networkFlag(),
		&cli.StringFlag{Name: "method", Usage: "the training method's `NAME`: " + strings.Join(train.Methods(), ", ")},
		&cli.StringFlag{Name: "loss", Usage: "the supervised loss's `NAME`: " + strings.Join(train.Losses(), ", ")},
		batchFlag(),
		&cli.StringFlag{Name: "steps", Usage: "fit the whole schedule into `N` steps"},
		&cli.StringFlag{Name: "seed", Usage: "draw all random numbers from `N`"},
		&cli.StringSliceFlag{Name: "set", Usage: "change any setting that config lists, as `KEY=VALUE`", KeepSpace: true},
	}, func(f cli.Flag) bool { return slices.Contains(except, f.Names()[0]) })
}

func presetFlag(byDefault string) cli.Flag {
	return &cli.StringFlag{Name: "preset", Usage: "start from the settings called `NAME`: best or paper", DefaultText: byDefault}
}

func networkFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", Usage: "the network's `NAME`: " + strings.Join(model.Names(), ", ")}
}

func batchFlag() cli.Flag {
	return &cli.StringFlag{Name: "batch", Usage: "the `COUNTS` of clips in a step: [SYNTHETIC,]STRONG,WEAK,UNLABELED"}
}

// trainConfig returns the settings of the run in --out, or of a new one.
func trainConfig(c *cli.Context) (train.Config, error) {
	return baseConfig(c, func(base train.Config) (w workload) {
		if c.IsSet("out") {
			w.runs = []sweep.Run{{Dir: c.String("out"), Config: base}}
		}
		return w
	})
}

// A workload is what a command would train, given the settings to start from.
type workload struct {
	runs        []sweep.Run
	namesMethod bool // beside those settings
}

// differences counts the settings in which the runs' folders differ from them.
func (w workload) differences() (count int) {
	for _, run := range w.runs {
		count += train.Differences(run.Config, run.Dir)
	}
	return count
}

// baseConfig is a preset with the user's changes.
func baseConfig(c *cli.Context, plan func(base train.Config) workload) (_ train.Config, err error) {
	user := changes{Context: c}
	if c.IsSet("config") {
		if user.file, err = tomlfile.Read(c.String("config")); err != nil {
			return train.Config{}, fmt.Errorf("cannot read the configuration: %w", err)
		}
	}
	if preset := c.String("preset"); preset != "" {
		return user.to(preset)
	}
	best, err := user.to(train.DefaultPreset)
	if err != nil {
		return best, err
	}
	paper, err := user.to(train.PaperPreset)
	if err != nil || reflect.DeepEqual(best, paper) { // as they are if the user has set all that they differ in
		return paper, err
	}

	// A run goes on as it began, and a published method begins as published.
	var reason string
	underBest, underPaper := plan(best), plan(paper)
	switch nearer := cmp.Compare(underBest.differences(), underPaper.differences()); {
	case nearer > 0:
		reason = "training in " + c.String("out") + " began with it"
	case nearer == 0 && (underPaper.namesMethod || user.nameMethod()):
		reason = "a method is named"
	default:
		return best, nil
	}
	fmt.Fprintf(c.App.ErrWriter, "Settings that are not given come from --preset %s, because %s.\n", train.PaperPreset, reason)
	return paper, nil
}

// changes are the settings of the flags and the configuration file. That may be a pipe, so it is read once.
type changes struct {
	*cli.Context
	file string
}

func (u changes) nameMethod() bool {
	var given train.Config
	return u.apply(&given) == nil && given.Method != ""
}

func (u changes) to(preset string) (train.Config, error) {
	config, err := train.Preset(preset)
	if err != nil {
		return config, err
	}
	if err := u.apply(&config); err != nil {
		return config, err
	}
	return config, config.Validate()
}

func (u changes) apply(config *train.Config) error {
	if err := config.Decode(u.String("config"), u.file); err != nil {
		return err
	}
	if u.IsSet("data") {
		config.Data.Folder, config.Data.Parts = u.String("data"), train.Parts{}
	}
	if err := setFromFlags(u.Context, config, "init", "model", "method", "loss", "batch", "steps", "seed"); err != nil {
		return err
	}
	for _, assignment := range u.StringSlice("set") {
		key, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return fmt.Errorf("--set needs KEY=VALUE, not %q", assignment)
		}
		if err := config.Set(strings.TrimSpace(key), value); err != nil {
			return fmt.Errorf("--set: %w", err)
		}
	}
	return nil
}

// setFromFlags applies the flags that are named as their settings.
func setFromFlags(c *cli.Context, config *train.Config, flags ...string) error {
	for _, flag := range flags {
		if !c.IsSet(flag) {
			continue
		}
		if err := config.Set(flag, c.String(flag)); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	return nil
}
