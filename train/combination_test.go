package train

import (
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/method"
)

func TestEveryMethodTrainsEveryNetwork(t *testing.T) { testCombinations(t, cpu.New()) }

// testCombinations records every combination, and runs enough of them to use each method, loss and network.
func testCombinations(t *testing.T, backend graph.Backend) {
	for i, name := range method.Names() {
		for j, network := range model.Names() {
			c := paper()
			c.Method, c.Model, c.Loss, c.ClipSeconds, c.Batch, c.Steps = name, network, method.Losses()[i%len(method.Losses())], 0.5, []int{1, 1, 1}, 1
			c.Distortion.FrequencyMask, c.Distortion.Noise, c.WarmUp = i%2 == 0, i%2 == 0, 1
			t.Run(name+"/"+network, func(t *testing.T) {
				set := noise(c)
				clips := must(newSampler(c, set, nil))(t)
				if i%len(model.Names()) != j {
					recordStep(c, must(c.FirstModel(set.Classes))(t).Spec, clips.layout(), method.Labelling{})
					return
				}
				trainer := must(newTrainer(c, set.Classes, clips, backend))(t)
				defer trainer.program.Close()
				check(t, trainer.advance())
				if sums := must(trainer.program.Read(trainer.sums))(t); !nn.Finite(sums) || sums[0] <= 0 {
					t.Errorf("the losses are %v", sums)
				}
				first, trained := must(c.FirstModel(set.Classes))(t).Weights, must(trainer.kept().Buffers().Read(trainer.program))(t)
				check(t, trainer.kept().Buffers().Check(trained))
				if slices.Equal(first["frame.bias"].Float32s(), trained["frame.bias"].Float32s()) {
					t.Error("the model has not changed")
				}
			})
		}
	}
}
