package synth

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
)

func write(t testing.TB, options Options) string {
	t.Helper()
	dir := t.TempDir()
	if err := Write(t.Context(), dir, Builtin(), options); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFolderLoadsAsDataSet(t *testing.T) {
	spec, err := dataset.Discover(write(t, Options{Seed: 1, Seconds: 4, Strong: 12, Weak: 5, Unlabeled: 3, Validation: 4}))
	if err != nil {
		t.Fatal(err)
	}
	set, err := dataset.Load(t.Context(), spec, dataset.Options{Rate: builtinRate, ClipSamples: 4 * builtinRate, CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	counts := []int{len(set.Strong), len(set.Weak), len(set.Unlabeled), len(set.Validation.Recordings)}
	if !slices.Equal(counts, []int{12, 5, 3, 4}) || !slices.Equal(set.Classes, []string{"beep", "buzz", "chirp", "hiss"}) || set.Warnings != nil {
		t.Errorf("clips %v, classes %v, warnings %q", counts, set.Classes, set.Warnings)
	}
	for _, clip := range slices.Concat(set.Strong, set.Weak) {
		if len(clip.Tags) == 0 {
			t.Errorf("%s has no labels", clip.Name)
		}
	}
}

func TestSeedPartAndNumberDecideAClip(t *testing.T) {
	clip := func(options Options, name string) []byte {
		options.Seconds = 1
		content, err := os.ReadFile(filepath.Join(write(t, options), name))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	const name = "strong/strong_0001.wav"
	first := clip(Options{Strong: 2}, name)
	if !bytes.Equal(first, clip(Options{Strong: 5, Weak: 1}, name)) {
		t.Error("other counts changed a clip")
	}
	if bytes.Equal(first, clip(Options{Seed: 1, Strong: 2}, name)) {
		t.Error("another seed gave the same clip")
	}
	if bytes.Equal(first, clip(Options{Validation: 2}, "validation/validation_0001.wav")) {
		t.Error("a training clip is also in validation")
	}
}

func TestLabelsMarkExactlyWhatSounds(t *testing.T) {
	const rate = 1000
	steady := func(rng *rand.Rand) []float32 { return slices.Repeat([]float32{1}, 1+rng.IntN(1500)) }
	bank := Bank{Rate: rate, Classes: []Class{{"a", steady}, {"b", steady}}, Background: func(_ *rand.Rand, n int) []float32 { return make([]float32, n) }}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		scape, events := bank.mix(rng, Options{Seconds: float64(100+rng.IntN(10*rate)) / rate}, nil)
		for i, sample := range scape {
			at := (float64(i) + 0.5) / rate
			labelled := slices.ContainsFunc(events, func(e metrics.Event) bool { return e.Onset < at && at < e.Offset })
			if labelled != (sample > 0) || !(sample >= 0 && sample < 1) {
				t.Fatalf("seed %d: sample %d is %v, events %v", seed, i, sample, events)
			}
		}
		ended := map[string]float64{"a": -1, "b": -1}
		for _, e := range events {
			if !(e.Onset-ended[e.Label] > sameClassGapSeconds-1e-9) {
				t.Fatalf("seed %d: events %v crowd each other", seed, events)
			}
			ended[e.Label] = e.Offset
		}
	}
}

// The rate of zero crossings is a rough pitch, and alone tells the classes apart.
func TestBuiltinClassesKeepToTheirBands(t *testing.T) {
	bands := map[string][2]float64{"buzz": {80, 200}, "beep": {750, 1500}, "chirp": {2400, 3800}, "hiss": {4200, 7200}}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, class := range Builtin().Classes {
		for range 20 {
			sound, rises := class.Draw(rng), 0
			for i := range len(sound) - 1 {
				if sound[i] < 0 && sound[i+1] >= 0 {
					rises++
				}
			}
			band := bands[class.Label]
			if hertz := float64(rises) * builtinRate / float64(len(sound)); !(hertz > band[0] && hertz < band[1]) {
				t.Errorf("a %s at %.0f Hz is outside %v", class.Label, hertz, band)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	used := write(t, Options{Seconds: 1, Weak: 1})
	if err := Write(t.Context(), used, Builtin(), Options{Seconds: 1, Strong: 1}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing into a used folder: %v", err)
	}
	for _, options := range []Options{{Strong: 1}, {Seconds: math.NaN(), Strong: 1}, {Seconds: 1, Strong: 1, Weak: -1}} {
		dir := t.TempDir()
		err := Write(t.Context(), dir, Builtin(), options)
		if entries, _ := os.ReadDir(dir); err == nil || len(entries) > 0 {
			t.Errorf("%+v: error %v, %d files", options, err, len(entries))
		}
	}
}

func BenchmarkWrite300(b *testing.B) {
	for b.Loop() {
		write(b, Options{Seconds: 10, Strong: 300})
	}
}
