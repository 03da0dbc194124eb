package train

import (
	"context"
	"slices"
	"time"

	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/train/config"
)

// Plan chooses the settings that the preset auto leaves open, from the data and the kind of device. [Run] does so itself.
func Plan(ctx context.Context, c Config, onGPU bool) (Config, []config.Choice, error) {
	parts, _ := c.Data.Find() // without data there is little to plan from, and Run says why
	return planFrom(ctx, c, parts, onGPU)
}

func planFrom(ctx context.Context, c Config, parts dataset.Spec, onGPU bool) (Config, []config.Choice, error) {
	if !c.NeedsPlan() {
		return c, nil, nil
	}
	classes, err := dataset.Profiles(ctx, parts, dataset.Options{Rules: c.Data.Rules, Channel: c.Data.Channel})
	if err != nil {
		return c, nil, err
	}
	c, choices, err := c.Plan(classes, onGPU)
	if classes == nil {
		choices = nil // they would only hide the error that follows
	}
	return c, choices, err
}

// IsGPU reports whether a backend is a GPU.
func IsGPU(backend graph.Backend) bool {
	_, isGPU := backend.(*cuda.Backend)
	return isGPU
}

// Estimate times a few steps on noise, and returns how long a planned run on such data would take. It is 0 for a
// pretrained network, whose steps differ too much for a few to tell.
func Estimate(ctx context.Context, c Config, data dataset.Summary, backend graph.Backend) (time.Duration, error) {
	const timedSteps = 2
	if c.Spec().BackboneWidth() > 0 {
		return 0, nil
	}
	set := noise(c)
	for name, clips := range map[string]*[]dataset.Clip{"weak": &set.Weak, "unlabeled": &set.Unlabeled} {
		if !slices.ContainsFunc(data.Parts, func(p dataset.PartSummary) bool { return p.Name == name }) {
			*clips = nil
		}
	}
	var speed Speed
	err := speed.timeSteps(ctx, c, set, timedSteps, backend)
	return time.Duration(speed.StepSeconds * float64(c.Steps) * float64(time.Second)), err
}
