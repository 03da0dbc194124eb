package features

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
)

// heard returns the features of noise, band by band. The samples are the same at any rate.
func heard(t *testing.T, s Settings, r Resolution, gain float64) [][]float32 {
	random, noise := rand.New(rand.NewPCG(1, 2)), make([]float32, 32000)
	for i := range noise {
		noise[i] = float32(gain * random.NormFloat64())
	}
	got, err := s.ComputeDistorted(audio.Mono(noise, s.Rate), r, Distortion{}, nil, cpu.New())
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(slices.Chunk(got.Float32s(), got.Shape()[1]))
}

func nearBands(t *testing.T, name string, got, want [][]float32) {
	t.Helper()
	for band := range want {
		for frame, value := range want[band] {
			near(t, name, float64(got[band][frame]), float64(value), 1e-3)
		}
	}
}

func TestAPretrainedFrontEndHearsAnyRateAsItsOwn(t *testing.T) {
	own, bats := EfficientAT.Settings(), EfficientAT.Settings()
	bats.Rate *= 8
	want := heard(t, own, own.Reference(), 0.1)
	nearBands(t, "a slowed feature", heard(t, bats, bats.Reference(), 0.1), want)

	bats.CutoffHz = 8 * 4000 // 4 kHz lies between the peaks of bands 77 and 78
	got := heard(t, bats, bats.Reference(), 0.1)
	nearBands(t, "a feature below the cutoff", got, want[:78])
	nearBands(t, "a feature above it", got[78:], heard(t, own, own.Reference(), 0)[78:])
}

func TestRobustScalingMakesQuietRecordingsAsLoudAsOthers(t *testing.T) {
	for _, name := range []FrontEnd{EfficientAT, PretrainedSED} {
		s := name.Settings()
		silence := heard(t, s, s.Reference(), 0)
		s.RobustScaling = true
		nearBands(t, "a feature 70 dB down", heard(t, s, s.Reference(), 1e-4), heard(t, s, s.Reference(), 0.3))
		nearBands(t, "silence", heard(t, s, s.Reference(), 0), silence)
	}
}

func TestAPretrainedFrontEndKeepsTheLevelWithAnyWindow(t *testing.T) {
	s := EfficientAT.Settings()
	meanAt := func(window float64) (mean float64) {
		values := slices.Concat(heard(t, s, Resolution{Rate: 32000, Window: window}, 0.1)[100:]...)
		for _, value := range values {
			mean += float64(value) / float64(len(values))
		}
		return mean
	}
	for _, window := range []float64{500, 1000, 1600} {
		near(t, "the mean feature", meanAt(window), meanAt(800), 0.02)
	}
}

func TestSettingsThatAFrontEndLacksAreRefused(t *testing.T) {
	unknown, bent, cut := Default(64), EfficientAT.Settings(), Default(64)
	unknown.FrontEnd, bent.MelCorner, cut.CutoffHz = "other", 100, 4000
	for _, s := range []Settings{unknown, bent, cut} {
		if s.Validate() == nil {
			t.Errorf("%+v passed", s)
		}
	}
}
