package evaluate

import (
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/fingerprint"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/model"
)

// A leakFinder compares recordings with those that a model has learnt from, as they are scored.
type leakFinder struct {
	model    *model.Model
	index    *fingerprint.Index
	searches errgroup.Group
	sketches []*fingerprint.Sketch // of the recordings that are being read
	isLeaked []bool
}

func newLeakFinder(m *model.Model, recordings int) *leakFinder {
	f := &leakFinder{
		model: m, index: fingerprint.NewIndex(m.Learnt.Prints()),
		sketches: make([]*fingerprint.Sketch, recordings), isLeaked: make([]bool, recordings),
	}
	f.searches.SetLimit(runtime.GOMAXPROCS(0))
	return f
}

// listen lets the finder hear a recording's source.
func (f *leakFinder) listen(recording int, source detect.Source) detect.Source {
	return source.Tap(func(rate int) func([]float32) {
		f.sketches[recording] = fingerprint.NewSketch(rate)
		return f.sketches[recording].Add
	})
}

// search starts on a recording that has been read.
func (f *leakFinder) search(recording int, path string, isSplit bool) {
	sketch := f.sketches[recording]
	f.sketches[recording] = nil
	f.searches.Go(func() error {
		f.isLeaked[recording] = sketch != nil && (f.index.Has(sketch) || f.model.Learnt.HasFile(path) || isSplit && f.hasChannelOf(path))
		return nil
	})
}

// hasChannelOf searches for a recording whose channels differ, in each way that training may have heard it: mended clip by
// clip, as their mean, or as one of them.
func (f *leakFinder) hasChannelOf(path string) bool {
	const mended, mostChannels = -1, 8
	clip := make([]float32, f.model.Features.ClipSamples)
	for way, channels := mended, 0; way <= min(channels, mostChannels); way++ {
		reader, err := audio.Open(path, f.model.Features.Rate)
		if err != nil {
			return false // it has gone since it was scored
		}
		if channels = reader.Channels(); way == mended {
			reader.KeepChannels()
		} else {
			err = reader.Select(way)
		}
		sketch := fingerprint.NewSketch(f.model.Features.Rate)
		for err == nil {
			var n int
			n, err = reader.ReadMended(clip)
			sketch.Add(clip[:n])
		}
		if reader.Close(); f.index.Has(sketch) {
			return true
		}
	}
	return false
}

// leaked waits for the searches, and picks the leaked ones among the recordings' names.
func (f *leakFinder) leaked(names []string) map[string]bool {
	_ = f.searches.Wait() // they return nil
	leaked := map[string]bool{}
	for i, name := range names {
		if f.isLeaked[i] {
			leaked[name] = true
		}
	}
	return leaked
}

func (t *TestSet) warnOfLeaks(s *System) {
	if len(s.trainedOn) == 0 {
		return
	}
	advice := ""
	if heldOut := filepath.Join(filepath.Dir(model.Path(s.path)), dataset.HeldOutFolder); output.IsFolder(heldOut) && filepath.Base(t.Audio) != dataset.HeldOutFolder {
		advice = " What it held out is in --truth " + heldOut
	}
	fmt.Fprintf(t.log, "Warning: %s was trained on %s, or on copies: on %d of its %d recordings. Its scores there are too high.%s\n",
		s.path, t.Audio, len(s.trainedOn), len(s.scores), advice)
}
