package train

import (
	"cmp"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
)

// A View is the features of one clip.
type View struct {
	features.Resolution
	features.Distortion
	Features *tensor.Dense // bands × frames, with the lowest band first
}

// Views returns a clip of the run's data at the reference resolution, then in the method's views: its only one, or the
// strong and the weak. No other clip is mixed in. Each resolution is the farthest from the reference of so many draws.
func (run *Inspection) Views(set *dataset.Set, clip dataset.Clip, draws int, backend graph.Backend) ([]View, error) {
	clips, err := newSampler(run.Config, set, func(string) {})
	if err != nil {
		return nil, err
	}
	spec := run.Config.spec()
	spec.Classes = set.Classes
	s := declareStep(run.Config, spec, clips.layout())
	methods[run.Config.Method].record(s) // only to learn its views

	reference, random := spec.Features.Reference(), randomFor(run.Config.Seed, forSteps, 0)
	distance := func(r features.Resolution) float64 {
		return math.Hypot(math.Log(r.Rate/reference.Rate), math.Log(r.Window/reference.Window))
	}
	views := []View{{Resolution: reference}}
	for _, v := range s.views {
		drawn := make([]features.Resolution, draws)
		for i := range drawn {
			drawn[i] = v.policy.Draw(reference, random)
		}
		views = append(views, View{Resolution: slices.MaxFunc(drawn, func(a, b features.Resolution) int { return cmp.Compare(distance(a), distance(b)) })})
	}
	views[1].Distortion = run.Config.Distortion
	views[1].Colouring = false // it needs other clips
	for i, v := range views {
		if views[i].Features, err = spec.Features.ComputeDistorted(soundOf(clip, spec.Features.Rate), v.Resolution, v.Distortion, random, backend); err != nil {
			return nil, err
		}
	}
	return views, nil
}
