// Package train turns folders of labelled and unlabelled recordings into a detector. It holds the loop, its batches and
// its schedule. The methods and losses are in [method], the settings in [config], and the run's files in [rundir].
package train

import (
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/train/config"
	"github.com/resct/resct-gpu/train/rundir"
)

// These let a program call [Run] with this package alone.
type (
	Config = config.Config
	Data   = config.Data
	Parts  = dataset.Spec
	Part   = dataset.Source
	Record = rundir.Record
	Scores = rundir.Scores
)

// The names of the presets.
const PaperPreset, DefaultPreset = config.PaperPreset, config.DefaultPreset

// Preset returns a named configuration, still without data.
func Preset(name string) (Config, error) { return config.Preset(name) }
