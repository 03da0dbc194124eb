package train

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/train/method"
	"github.com/resct/resct-gpu/train/rundir"
)

// An Inspection is a run's summary, with the means to see its data as it did.
type Inspection struct {
	rundir.Summary
	Features features.Settings
	Settings map[string]string // every value but the paths, as TOML
}

// Inspect reads the run in dir. It changes nothing, so the run may still be training.
func Inspect(dir string) (*Inspection, error) {
	run, err := rundir.Summarise(dir)
	if err != nil {
		return nil, err
	}
	return &Inspection{run, run.Config.Spec().Features, run.Config.Values()}, nil
}

// ErrOtherData says that the data is no longer what a run was trained on.
var ErrOtherData = errors.New("the data has changed since the run")

// LoadData returns the data as the run saw it, which the caller closes. Progress and warnings go to log.
func (run *Inspection) LoadData(ctx context.Context, log io.Writer) (*dataset.Set, error) {
	located, err := locate(run.Config.Data)
	if err != nil {
		return nil, err
	}
	screen := newDisplay(log)
	defer screen.clear()
	set, err := loadData(ctx, run.Config, located, history{hasBegun: run.Fingerprint != "", leaks: run.Leaks, sample: run.Sample}, screen)
	if err == nil && run.Fingerprint != "" && run.Fingerprint != set.Fingerprint {
		return nil, errors.Join(ErrOtherData, set.Close())
	}
	return set, err
}

// A View is the features of one clip.
type View struct {
	features.Resolution
	features.Distortion
	Features *tensor.Dense // bands × frames, with the lowest band first
}

// Views returns a clip of the run's data at the reference resolution, then in the method's views: its only one, or the
// strong and the weak. No other clip is mixed in. Each resolution is the most extreme of so many draws.
func (run *Inspection) Views(set *dataset.Set, clip dataset.Clip, draws int, backend graph.Backend) ([]View, error) {
	clips, err := newSampler(run.Config, set, func(string) {})
	if err != nil {
		return nil, err
	}
	spec := run.Config.Spec(set.Classes...)
	s := method.Record(run.Config.Options, spec, clips.layout(), method.Labelling{}) // only to learn its views

	reference, random := spec.Features.Reference(), randomFor(run.Config.Seed, forSteps, 0)
	distance := func(r features.Resolution) float64 {
		return math.Hypot(math.Log(r.Rate/reference.Rate), math.Log(r.Window/reference.Window))
	}
	views := []View{{Resolution: reference}}
	for _, v := range s.Views {
		drawn := make([]features.Resolution, draws)
		for i := range drawn {
			drawn[i] = v.Policy.Draw(reference, random)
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
