package train

import (
	"context"
	"slices"
	"time"

	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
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

// eventWeights raises each class's share of the frames to the least. It is nil if no class is that rare.
func eventWeights(shares []float64, least float64) []float32 {
	const heaviest = 100
	weights := slices.Repeat([]float32{1}, len(shares))
	for class, share := range shares {
		if share > 0 && share < least {
			weights[class] = float32(min(least/share, heaviest))
		}
	}
	if slices.Max(weights) == 1 {
		return nil
	}
	return weights
}

// fitFilters gives each class the longest median that keeps nearly all of its events, and the gaps between them. A median
// removes whatever is shorter than half of it. The two thresholds are fixed, since those that are chosen on a few
// held-out recordings do not carry over to others.
func fitFilters(spec model.Spec, set *dataset.Set) metrics.PostProcessing {
	const shortShare, longest, threshold, extent = 0.1, 11, 0.6, 0.3
	spans := make([][]float64, len(set.Classes)) // in frames
	for _, clip := range slices.Concat(set.Synthetic, set.Strong) {
		ends := map[int]int{}
		for _, e := range slices.SortedFunc(slices.Values(clip.Events), func(a, b dataset.Event) int { return a.Onset - b.Onset }) {
			if isWhole := e.Onset > 0 && e.Offset < len(clip.Samples); isWhole {
				spans[e.Class] = append(spans[e.Class], float64(e.Offset-e.Onset)/float64(spec.FrameSamples()))
			}
			if end, follows := ends[e.Class]; follows {
				spans[e.Class] = append(spans[e.Class], float64(e.Onset-end)/float64(spec.FrameSamples()))
			}
			ends[e.Class] = e.Offset
		}
	}
	p := metrics.DefaultPostProcessing()
	p.Default.Threshold, p.Default.Extent = threshold, extent
	rules := map[string]metrics.Rule{}
	for class, name := range set.Classes {
		if short := dataset.Quantile(spans[class], shortShare); short > 0 {
			rule := p.Default
			rule.Median = min(int(short)|1, longest)
			rules[name], p.Classes = rule, rules
		}
	}
	return p
}
