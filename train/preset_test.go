package train

import (
	"math"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/train/rundir"
)

var presets = []string{PaperPreset, DefaultPreset}

func TestOnlyTheDefaultLengthensARunOnFewClips(t *testing.T) {
	for epochSteps, want := range map[int][2]int{3: {300, 2000}, 360: {36000, 36000}} {
		if got := [2]int{newSchedule(paper(), epochSteps).steps, newSchedule(best(), epochSteps).steps}; got != want {
			t.Errorf("epochs of %d steps give runs of %v, want %v", epochSteps, got, want)
		}
	}
}

func TestTheTeachersMemoryFollowsTheRun(t *testing.T) {
	for _, want := range []struct {
		config        Config
		step, steps   int
		stepsAveraged float64
	}{
		{paper(), 500, 500, 501}, {paper(), 2000, 2000, 1000},
		{best(), 9, 2000, 10}, {best(), 2000, 2000, 201}, {best(), 36000, 36000, 1000},
	} {
		want.config.Steps = want.steps
		if got := 1 / newSchedule(want.config, 1).teacherShare(want.step); !(math.Abs(got-want.stepsAveraged) < 1e-6) {
			t.Errorf("step %d of %d averages over %g steps, want %g", want.step, want.steps, got, want.stepsAveraged)
		}
	}
}

// Digital silence has no level, and saturated outputs leave linear pooling nothing to divide by.
func TestTheDefaultSurvivesSilenceAndSaturation(t *testing.T) {
	c := best()
	c.Model, c.ClipSeconds, c.Batch, c.Steps = "efficrnn-tiny", 0.5, []int{1, 1, 1}, 2
	set := noise(c)
	clear(set.Weak[0].Samples)
	for _, bias := range []float32{0, -36, -43, -120, 120} {
		trainer := must(newTrainer(c, set.Classes, must(newSampler(c, set, nil))(t), cpu.New()))(t)
		weights := must(c.FirstModel(set.Classes))(t).Weights
		copy(weights["frame.bias"].Float32s(), slices.Repeat([]float32{bias}, len(set.Classes)))
		check(t, trainer.Student.Buffers().Write(trainer.program, weights))
		check(t, trainer.advance())
		if err := trainer.checkFinite(&rundir.Checkpoint{Sums: must(trainer.program.Read(trainer.sums))(t), State: must(trainer.state.Read(trainer.program))(t)}); err != nil {
			t.Errorf("at a bias of %g, %v", bias, err)
		}
		check(t, trainer.program.Close())
	}
}
