package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train"
)

func readTruth(c *cli.Context) (truth metrics.Truth, err error) {
	if isFolder(c.String("truth")) {
		truth.Events, err = readTruthFolder(c)
	} else {
		truth.Events, err = readTruthTable(c.String("truth"))
	}
	if err != nil {
		return truth, err
	}
	if len(truth.Events) == 0 {
		return truth, fmt.Errorf("%s has a header but no rows", c.String("truth"))
	}
	if !c.IsSet("durations") {
		return truth, nil
	}
	durations, err := labels.ReadDurations(c.String("durations"))
	if err != nil {
		return truth, err
	}
	clipOf, unlisted, err := matchClips(c.String("durations"), slices.Collect(maps.Keys(durations)), truth.Events)
	if len(unlisted) > 0 {
		fmt.Fprintf(c.App.ErrWriter, "Warning: %s: clips that are not in the truth, whose time does not count: %d (first %q). "+
			"A row with only a file name puts a clip without events into the truth.\n", c.String("durations"), len(unlisted), unlisted[0])
	}
	truth.Durations = renamed(durations, clipOf)
	return truth, err
}

func readTruthTable(path string) (metrics.Events, error) {
	events, err := labels.ReadEvents(path)
	if err != nil {
		if labels, _ := labels.ReadLabels(path); labels.IsRaven || len(labels.Events) > 0 && labels.Events[0].File == "" {
			return nil, usagef("%s is a label file: give the folder that holds it as --truth", path)
		}
	}
	return events, err
}

// readTruthFolder also points a model at the folder's recordings, unless others are named.
func readTruthFolder(c *cli.Context) (metrics.Events, error) {
	truth, err := dataset.ReadTruth(c.Context, c.String("truth"))
	if err != nil {
		return nil, err
	}
	if truth.IsValidation {
		fmt.Fprintf(c.App.ErrWriter, "The truth is the validation part, %s.\n", truth.Audio)
	}
	for _, warning := range truth.Warnings {
		fmt.Fprintf(c.App.ErrWriter, "Warning: %s\n", warning)
	}
	return truth.Events, c.Set("audio", cmp.Or(c.String("audio"), truth.Audio))
}

// warnIfTrainedOn goes by the configuration beside the model, if there is one.
func warnIfTrainedOn(c *cli.Context, run string) {
	folder := filepath.Dir(model.Path(run))
	config, err := train.Preset(train.DefaultPreset)
	if err != nil || config.ReadFile(filepath.Join(folder, "config.toml")) != nil {
		return
	}
	var found dataset.Spec
	if config.Data.Folder != "" {
		found, _ = dataset.Discover(config.Data.Folder) // data that has moved cannot be recognised
	}
	// Tables may split one folder of recordings between training and testing.
	if data, truth := found.With(config.Data.Parts), c.String("truth"); !data.TrainsOn(c.String("audio")) || !isFolder(truth) && !data.TrainsOn(truth) {
		return
	}
	advice := ""
	if heldOut := filepath.Join(folder, dataset.HeldOutFolder); isFolder(heldOut) {
		advice = " What it never heard is in --truth " + heldOut
	}
	fmt.Fprintf(c.App.ErrWriter, "Warning: %s was trained on %s, so its scores there are far too high.%s\n", run, c.String("audio"), advice)
}
