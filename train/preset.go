package train

import (
	"fmt"

	"github.com/resct/resct-gpu/features"
)

// The presets: the ResCT paper's recipe exactly, and the one to use when the user names none.
const PaperPreset, DefaultPreset = "paper", "best"

// Preset returns a named configuration, still without data.
func Preset(name string) (Config, error) {
	switch name {
	case PaperPreset:
		return paper(), nil
	case DefaultPreset:
		return best(), nil
	}
	return Config{}, fmt.Errorf("there is no preset %q: choose %s or %s", name, DefaultPreset, PaperPreset)
}

func paper() Config {
	return Config{
		Model: "efficrnn", Method: "resct", Loss: "bce", Seed: 1,
		Batch: []int{8, 8, 4, 40}, Epochs: 100, ShortestEpoch: 1, ClipSeconds: 10, Dropout: 0.5,
		LearningRate: 0.001, WeightDecay: 0.001, WarmUp: 0.5,
		TeacherDecay: 0.999, TeacherMemory: 1, TeacherWeight: 2,
		ResolutionRatio: 1.25, ResolutionDistribution: features.LogGaussian,
		WeakView: Switches{Rate: true}, StrongView: Switches{Rate: true, Window: true},
		Mixup:    features.Mixup{Probability: 0.5, Alpha: 0.2},
		LogEvery: 50, ValidateEvery: 1, Data: Data{HoldOut: 0.1},
	}
}

// best is ResCT with the changes that docs/recipe.md measures.
func best() Config {
	c := paper()
	c.LearningRate, c.WarmUp, c.TeacherMemory, c.ShortestEpoch = 0.003, 0.2, 0.1, 20
	c.RobustScaling, c.LinearPooling, c.Distortion.Colouring = true, true, true
	return c
}
