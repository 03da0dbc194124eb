package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/internal/pytorch"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/model/pretrained"
)

// PretrainedKey is the setting that names a frozen backbone: a release, or its file.
const PretrainedKey = "pretrained"

// IsStart reports whether a setting names weights to start from. It sets other keys, and so comes before them.
func IsStart(key string) bool { return key == InitKey || key == PretrainedKey }

// A backbone is needed only to begin a run, whose checkpoints hold it from then on.
type backbone struct {
	source   string
	network  string   // its name; empty if the file has gone
	weights  nn.State // nil until they are read
	identity string   // their digest; empty until they are read, or a run resumes
}

func isRelease(source string) bool {
	_, found := pretrained.Named(source)
	return found
}

// pretrainedValue also sets the model. A file that has gone is no error yet, since a run may have begun.
func (c *Config) pretrainedValue() value {
	v := location(&c.backbone.source)
	v.isName = isRelease
	v.parse = func(source string) error {
		if c.backbone = (backbone{source: source}); source == "" {
			return nil
		}
		if release, found := pretrained.Named(source); found {
			c.Model, c.backbone.network = release.Name, release.Name
			return nil
		}
		if err := c.ReadBackbone(source); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("needs the checkpoint of a backbone: %w", err)
		}
		return nil
	}
	return v
}

// networkChoice also takes the networks with a backbone, which pretrained and init choose, and a run stores.
func networkChoice(field *string) value {
	v := choice(field, model.Names())
	isListed := v.check
	v.check = func() error {
		if _, err := model.Named(*field); err == nil {
			return nil
		}
		return isListed()
	}
	return v
}

// ReadBackbone reads the file that the setting pretrained stands for.
func (c *Config) ReadBackbone(path string) error {
	file, err := pytorch.Read(path)
	if err != nil {
		return err
	}
	spec, weights, err := model.Pretrained(file.Tensors)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	c.Model, c.backbone = spec.Design.Name, backbone{c.backbone.source, spec.Design.Name, weights, digestOf(weights)}
	return nil
}

// MissingBackbone returns the release that has to be fetched and read before a run can begin, if any. A file that is not
// there is an error.
func (c Config) MissingBackbone() (*pretrained.Release, error) {
	source := c.backbone.source
	if source == "" || c.backbone.weights != nil {
		return nil, nil
	}
	if release, found := pretrained.Named(source); found {
		return &release, nil
	}
	return nil, usage.Errorf("pretrained: there is no file %s, and the names are %s", source, strings.Join(pretrained.Names(), ", "))
}

func (c Config) hasBackbone() bool { return c.Spec().BackboneWidth() > 0 }

func (c Config) backboneIdentity() string {
	if c.backbone.source == "" {
		return none
	}
	return c.backbone.identity
}

// leavesToRun reports whether a setting cannot be known without the file, so that a run keeps the value that it had.
func (b backbone) leavesToRun(key, was string) bool {
	return b.source != "" && b.weights == nil && (key == PretrainedKey && was != none || key == "model" && b.network == "")
}

func (c *Config) resumeBackbone(identity map[string]string) {
	if c.backbone.identity = identity[PretrainedKey]; c.backbone.source != "" {
		c.Model = strings.Trim(identity["model"], `"`)
	}
}

// SetRecordedRate takes the highest rate of the labelled recordings. A model with a backbone then stays deaf above their
// band, where its head has never heard anything.
func (c *Config) SetRecordedRate(hz int) { c.recordedRate = hz }

// start gives a new model the backbone, and scores near 0. A head learns few labelled clips by heart within a few steps,
// and from scores of a half, agreeing with itself would then keep it undecided about all other clips.
func (b backbone) start(m *model.Model) {
	const absent = -3 // as a logit
	if b.source == "" {
		return
	}
	maps.Copy(m.Weights, b.weights)
	copy(m.Weights["frame.bias"].Float32s(), slices.Repeat([]float32{absent}, len(m.Classes)))
}

func (c Config) validateBackbone() error {
	b := c.backbone
	switch {
	case b.source != "" && c.init != nil:
		return errors.New("init and pretrained are two starts: give one. A model keeps its backbone when it is fine-tuned")
	case b.source == "" && c.init == nil && c.hasBackbone():
		return fmt.Errorf("%s needs its weights: give it as --pretrained, not as --model", c.Model)
	case c.TuneBlocks > 0 && (c.init == nil || !c.hasBackbone()):
		return errors.New("tune_blocks needs a trained head: train with --pretrained first, and give that run as --init")
	case b.network != "" && b.network != c.Model:
		return fmt.Errorf("pretrained decides the network, so model cannot be %s", c.Model)
	}
	return nil
}
