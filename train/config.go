// Package train turns folders of labelled and unlabelled recordings into a detector.
package train

import (
	"fmt"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/model/efficrnn"
)

// Config is all that decides a run. Start from a [Preset]; settings.toml describes each setting.
type Config struct {
	Data Data

	Model, Method, Loss string
	Network             Network
	Features            Features
	RobustScaling       bool  // as in [features.Settings]
	init                start // given to [Config.Set] as "init"
	Seed                int
	// Batch counts the synthetic, strong, weak and unlabelled clips of a step. With three numbers, the first covers
	// all frame-labelled clips.
	Batch  []int
	Epochs int
	Steps  int // if not 0, replaces Epochs
	// ShortestEpoch, in steps, keeps a run on few clips from being short too.
	ShortestEpoch int
	ClipSeconds   float64
	Dropout       float64
	LinearPooling bool // of frames into a clip's output, in place of attention

	LearningRate, WeightDecay float64
	WarmUp                    float64 // the share of the run

	TeacherDecay, TeacherWeight float64
	TeacherMemory               float64 // the share of the run that the teacher averages over, if its decay allows

	ResolutionRatio        float64
	ResolutionDistribution string
	WeakView, StrongView   Switches
	Distortion             features.Distortion // of the strong view, or of a method's only one
	Mixup                  features.Mixup

	LogEvery      int // steps
	ValidateEvery int // epochs
}

// Network changes the layers of the named model. Zero keeps its own.
type Network struct {
	Stem                      int
	StemStride                efficrnn.Stride
	Stages                    []efficrnn.Stage
	Head, GRUUnits, GRULayers int
}

// Features changes what the named model hears, as in [features.Settings]. Zero keeps its own.
type Features struct{ Rate, Hop, Window, Bands int }

// Switches say what a view draws at random.
type Switches struct{ Rate, Window bool }

func (c Config) policy(draws Switches) features.Policy {
	ratio := map[bool]float64{true: c.ResolutionRatio, false: 1}
	return features.Policy{RateRatio: ratio[draws.Rate], WindowRatio: ratio[draws.Window], Distribution: c.ResolutionDistribution}
}

// Data says where the recordings are.
type Data struct {
	Folder string // in the simple layout, or a DESED download
	Parts  Parts  // each that is set replaces the folder's
	Cache  string // for decoded clips; if empty, a folder in the user's cache
	// HoldOut is the share of the frame-labelled audio, up to a half, that serves for validation when the data has no
	// such part. 0 holds none out, which is also what a run from before this setting must resume with.
	HoldOut float64
}

// Parts names the parts of a data set one by one.
type Parts = dataset.Spec

// Part is a folder of recordings and the table of their labels.
type Part = dataset.Source

// Validate reports the first setting that is out of its range, or why the settings give no network.
func (c Config) Validate() error {
	for _, s := range c.settings() {
		if err := s.check(); err != nil {
			return fmt.Errorf("%s %w", s.key, err)
		}
	}
	return c.validateNetwork()
}
