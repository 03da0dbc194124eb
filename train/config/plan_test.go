package config

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/model"
)

var (
	household = []dataset.Profile{
		{Class: "dishes", Seconds: 0.5, ShortSeconds: 0.3, GapSeconds: 0.8, Rate: 44100, LowHz: 2500, HighHz: 17000},
		{Class: "vacuum", Seconds: 9, ShortSeconds: 5, Rate: 44100, LowHz: 900, HighHz: 9000},
	}
	bats   = []dataset.Profile{{Class: "call", Seconds: 0.006, ShortSeconds: 0.004, GapSeconds: 0.04, Rate: 384000, LowHz: 45000, HighHz: 80000}}
	hearts = []dataset.Profile{{Class: "beat", Seconds: 0.12, ShortSeconds: 0.1, GapSeconds: 0.7, Rate: 44100, LowHz: 50, HighHz: 200}}
)

// planned returns the plan of the preset auto, after some pairs of a key and a value are set.
func planned(t *testing.T, classes []dataset.Profile, onGPU bool, given ...string) Config {
	t.Helper()
	c, err := Preset(AutoPreset)
	check(t, err)
	for i := 0; i < len(given); i += 2 {
		check(t, c.Set(given[i], given[i+1]))
	}
	c, _, err = c.Plan(classes, onGPU)
	check(t, err)
	return c
}

func TestAPlanFollowsTheEvents(t *testing.T) {
	for name, want := range map[string]struct {
		classes  []dataset.Profile
		features features.Settings
	}{
		"bats":         {bats, features.Settings{Rate: 256000, Hop: 64, Window: 192, MelCorner: 11200}},
		"hearts":       {hearts, features.Settings{Rate: 1000, Hop: 6, Window: 64, MelCorner: 44}},
		"household":    {household, features.Settings{Rate: 16000, Hop: 256, Window: 768}},
		"only names":   {[]dataset.Profile{{Class: "owl"}}, features.Settings{Rate: 16000, Hop: 256, Window: 768}},
		"no labels":    {nil, features.Settings{Rate: 16000, Hop: 256, Window: 768}},
		"long, shrill": {[]dataset.Profile{{Seconds: 2, Rate: 44100, LowHz: 12000, HighHz: 19000}}, features.Settings{Rate: 44100, Hop: 512, Window: 1536, MelCorner: 1929}},
	} {
		f := planned(t, want.classes, false).Spec().Features
		if got := (features.Settings{Rate: f.Rate, Hop: f.Hop, Window: f.Window, MelCorner: f.MelCorner}); got != want.features {
			t.Errorf("%s: got %+v, want %+v", name, got, want.features)
		}
	}
}

func TestHouseholdSoundsOnAGPUKeepThePapersNetworkAndFeatures(t *testing.T) {
	c := planned(t, household, true)
	paper, err := model.Named("efficrnn")
	check(t, err)
	if paper.Features.RobustScaling = true; c.Model != "efficrnn" || c.Spec().Features != paper.Features || !c.StrongView.Rate {
		t.Errorf("got %+v", c)
	}
}

func TestMoreLabelsGetMoreSteps(t *testing.T) {
	for _, onGPU := range []bool{false, true} {
		var steps []int
		for _, events := range []int{10, 9000, 50_000, 5_000_000} {
			steps = append(steps, planned(t, []dataset.Profile{{Events: events}}, onGPU).Steps)
		}
		if steps[0] >= steps[1] || steps[1] >= steps[2] || steps[2] != steps[3] {
			t.Errorf("got %v steps", steps)
		}
	}
}

func TestLabelsComeFirstOnlyAmongUnequalClasses(t *testing.T) {
	for events, want := range map[int]bool{40: true, 60: false} {
		if got := planned(t, []dataset.Profile{{Events: 100}, {Events: events}}, false).LabelsFirst; got != want {
			t.Errorf("with 100 and %d events it is %v", events, got)
		}
	}
}

func TestGivenSettingsWinEvenIfTheyAreThePresets(t *testing.T) {
	c := planned(t, bats, false, "model", "efficrnn", "features.rate", "192000", "clip_seconds", "10", "epochs", "3", "dropout", "0.5")
	if f := c.Spec().Features; c.Model != "efficrnn" || f.Rate != 192000 || c.ClipSeconds != 10 || c.Steps != 0 || c.Dropout != 0.5 || f.Hop != 48 {
		t.Errorf("got %+v", c)
	}
}

func TestAPlanFitsAroundGivenSettings(t *testing.T) {
	if f := planned(t, hearts, false, "clip_seconds", "1").Spec().Features; f.Rate != 8000 || f.Hop != 48 {
		t.Errorf("a clip of one second gives %+v", f)
	}
	if f := planned(t, hearts, false, "features.hop", "128").Spec().Features; f.Rate != 16000 || f.Window != 1024 || f.MelCorner != 0 {
		t.Errorf("a hop of 128 gives %+v", f)
	}
}

func TestClipLabelsAloneFillTheLabelledBatch(t *testing.T) {
	if tagged, timed := planned(t, []dataset.Profile{{Class: "owl"}}, false), planned(t, bats, false); tagged.Batch[1] != 8 || timed.Batch[1] != 2 {
		t.Errorf("the batches are %v and %v", tagged.Batch, timed.Batch)
	}
}

func TestPitchStaysWhereItTellsClassesApart(t *testing.T) {
	whistles := []dataset.Profile{{Class: "low", LowHz: 3000, HighHz: 3300}, {Class: "high", LowHz: 3600, HighHz: 3900}}
	if c := planned(t, whistles, false); c.StrongView.Rate || c.WeakView.Rate {
		t.Error("two whistles may be moved onto each other")
	}
	if !planned(t, whistles[:1], false).StrongView.Rate {
		t.Error("a single whistle is never moved")
	}
}

func TestARunKeepsTheSettingsThatItBeganWith(t *testing.T) {
	best, err := Preset(DefaultPreset)
	check(t, err)
	auto, err := Preset(AutoPreset)
	check(t, err)
	for _, began := range []Config{best, planned(t, bats, false)} {
		if changes, _ := auto.Changes(began.Identity()); changes != nil {
			t.Errorf("it would not resume: %v", changes)
		}
		resumed, err := auto.Resume(began.Identity())
		if check(t, err); resumed.NeedsPlan() || !maps.Equal(resumed.Identity(), began.Identity()) {
			t.Errorf("got %v, want %v", resumed.Identity(), began.Identity())
		}
	}
}

func TestAnyDataGivesAUsablePlanForEveryNetwork(t *testing.T) {
	random, names := rand.New(rand.NewPCG(1, 2)), model.Names()
	between := func(low, high float64) float64 { // or unknown
		return float64(min(random.IntN(6), 1)) * low * math.Pow(high/low, random.Float64())
	}
	for i := range 200 {
		classes := make([]dataset.Profile, 1+random.IntN(3))
		for j := range classes {
			rate, seconds := between(100, 1e6), between(1e-5, 1e3)
			classes[j] = dataset.Profile{
				Seconds: seconds, ShortSeconds: seconds / 2, GapSeconds: between(1e-5, 1e3), Rate: int(rate), LowHz: rate / 20, HighHz: rate / 2 * random.Float64(),
			}
		}
		planned(t, classes, i%2 == 0, "model", names[i%len(names)])
	}
}
