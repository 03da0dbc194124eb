package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/model/efficrnn"
)

// FirstModel returns the weights that training starts from.
func (c Config) FirstModel(classes []string) (*model.Model, error) {
	m, err := model.New(c.Spec(classes...), uint64(c.Seed))
	if err != nil {
		return nil, err
	}
	if c.init.Model != nil {
		if err := m.Inherit(c.init.Model); err != nil {
			return nil, fmt.Errorf("cannot start from %s: %w", c.init.Path, err)
		}
	}
	return m, nil
}

// Init is the trained model that a run fine-tunes, if any.
type Init struct {
	Path  string
	Model *model.Model
}

// InitKey is the setting that names that model.
const InitKey = "init"

// Init returns what [InitKey] was set to.
func (c Config) Init() Init { return c.init }

// initValue also takes over the model's network, features and clip length, as a preset would.
func (c *Config) initValue() value {
	v := location(&c.init.Path)
	v.parse = func(path string) error {
		if c.init = (Init{}); path == "" {
			return nil
		}
		m, err := model.Load(path)
		if err != nil {
			return fmt.Errorf("needs a trained model: %w", err)
		}
		f, d := m.Features, m.Design
		c.init, c.Model, c.ClipSeconds = Init{path, m}, d.Name, float64(f.ClipSamples)/float64(f.Rate)
		c.Features, c.RobustScaling = Features{f.Rate, f.Hop, f.Window, f.Bands}, f.RobustScaling
		c.Network = Network{GRUUnits: d.GRUUnits, GRULayers: d.GRULayers}
		if e, ok := d.Encoder.(*efficrnn.Encoder); ok {
			c.Network = Network{e.Stem, e.StemStride, e.Stages, e.Head, d.GRUUnits, d.GRULayers}
		}
		return nil
	}
	return v
}

// DescribeClasses names the classes that the model lacks, so that the user notices one that is only spelt differently.
func (i Init) DescribeClasses(classes []string) string {
	unknown := slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return slices.Contains(i.Model.Classes, class) })
	if len(unknown) == 0 {
		return "every class is known"
	}
	return "these classes are new: " + wording.Abridge(unknown)
}

// identity is a digest of the weights alone, so the model may be moved or tuned.
func (i Init) identity() string {
	if i.Model == nil {
		return "none"
	}
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(i.Model.Weights)) {
		digest.Write(graph.Cast[byte](i.Model.Weights[name].Float32s()))
	}
	return fmt.Sprintf("the weights %.6x", digest.Sum(nil))
}
