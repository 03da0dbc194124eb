package train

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

// firstModel returns the weights that training starts from.
func (c Config) firstModel(classes []string) (*model.Model, error) {
	spec := c.spec()
	spec.Classes = classes
	m, err := model.New(spec, uint64(c.Seed))
	if err != nil {
		return nil, err
	}
	if c.init.model != nil {
		if err := m.Inherit(c.init.model); err != nil {
			return nil, fmt.Errorf("cannot start from %s: %w", c.init.path, err)
		}
	}
	return m, nil
}

// A start is the trained model that a run fine-tunes.
type start struct {
	path  string
	model *model.Model
}

const initKey = "init"

// initSetting also takes over the model's network, features and clip length, as a preset would.
func (c *Config) initSetting() setting {
	s := location(initKey, &c.init.path)
	s.parse = func(path string) error {
		if c.init = (start{}); path == "" {
			return nil
		}
		m, err := model.Load(path)
		if err != nil {
			return fmt.Errorf("needs a trained model: %w", err)
		}
		f, d := m.Features, m.Design
		c.init, c.Model, c.ClipSeconds = start{path, m}, d.Name, float64(f.ClipSamples)/float64(f.Rate)
		c.Features, c.RobustScaling = Features{f.Rate, f.Hop, f.Window, f.Bands}, f.RobustScaling
		c.Network = Network{GRUUnits: d.GRUUnits, GRULayers: d.GRULayers}
		if e, ok := d.Encoder.(*efficrnn.Encoder); ok {
			c.Network = Network{e.Stem, e.StemStride, e.Stages, e.Head, d.GRUUnits, d.GRULayers}
		}
		return nil
	}
	return s
}

// describeClasses shows a class whose name is spelt otherwise, and so starts anew.
func (s start) describeClasses(classes []string) string {
	unknown := slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return slices.Contains(s.model.Classes, class) })
	if len(unknown) == 0 {
		return "every class is known"
	}
	return "these classes are new: " + wording.Abridge(unknown)
}

// identity names the weights, which neither moving nor tuning the model changes.
func (s start) identity() string {
	if s.model == nil {
		return "none"
	}
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.model.Weights)) {
		digest.Write(graph.Cast[byte](s.model.Weights[name].Float32s()))
	}
	return fmt.Sprintf("the weights %.6x", digest.Sum(nil))
}
