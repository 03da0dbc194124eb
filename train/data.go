package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/resct/resct-gpu/internal/dataset"
)

// locate finds the parts and the cache, without reading a recording.
func (d Data) locate() (_ Data, err error) {
	var found Parts
	switch {
	case d.Folder != "":
		if found, err = dataset.Discover(d.Folder); err != nil {
			return d, err
		}
	case d.Parts == Parts{}:
		return d, errors.New("there is no data to train on: give --data, or set data.folder")
	}
	either := func(named, found Part) Part {
		return Part{Audio: cmp.Or(named.Audio, found.Audio), Table: cmp.Or(named.Table, found.Table)}
	}
	d.Parts = Parts{
		Synthetic:  either(d.Parts.Synthetic, found.Synthetic),
		Strong:     either(d.Parts.Strong, found.Strong),
		Weak:       either(d.Parts.Weak, found.Weak),
		Unlabeled:  either(d.Parts.Unlabeled, found.Unlabeled),
		Validation: either(d.Parts.Validation, found.Validation),
	}
	if d.Cache == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return d, fmt.Errorf("there is no folder for decoded clips (%w): set data.cache", err)
		}
		d.Cache = filepath.Join(base, "resct-gpu")
	}
	return d, nil
}

func loadData(ctx context.Context, c Config, located Data, screen *display) (*dataset.Set, error) {
	settings := c.spec().Features
	set, err := dataset.Load(ctx, located.Parts, dataset.Options{
		Rate: settings.Rate, ClipSamples: settings.ClipSamples, CacheDir: located.Cache, Progress: screen.decoded,
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range set.Warnings {
		screen.warn(warning)
	}
	return set, nil
}
