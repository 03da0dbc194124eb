package train

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/dataset"
)

// locate finds the parts and the cache, without reading a recording.
func locate(d Data) (_ Data, err error) {
	if d.Folder == "" && d.Parts == (Parts{}) {
		return d, errors.New("there is no data to train on: give --data, or set data.folder")
	}
	if d.Parts, err = d.Find(); err != nil {
		return d, err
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
	settings := c.Spec().Features
	set, err := dataset.Load(ctx, located.Parts, dataset.Options{
		Rate: settings.Rate, ClipSamples: settings.ClipSamples, CacheDir: located.Cache, HoldOut: located.HoldOut, Progress: screen.decoded,
	})
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		screen.printf("%s", note)
	}
	for _, warning := range set.Warnings {
		screen.warn(warning)
	}
	return set, nil
}

func soundOf(clip dataset.Clip, rate int) goaudio.Buffer {
	samples := make([]float32, len(clip.Samples))
	f32.Int16ToFloat32Scale(samples, clip.Samples, clip.Gain)
	return audio.Mono(samples, rate)
}
