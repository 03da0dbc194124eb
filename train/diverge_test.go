package train

import (
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model"
)

// A poisonedBackend spoils the inputs of one step, so many times.
type poisonedBackend struct {
	graph.Backend
	step, times int
	poison      func(graph.Executable, *graph.Plan)
}

func (b *poisonedBackend) Compile(plan *graph.Plan) (graph.Executable, error) {
	executable, err := b.Backend.Compile(plan)
	if update, ok := findOp[*graph.AdamW](plan); ok && err == nil {
		return poisonedStep{executable, b, plan, update}, nil
	}
	return executable, err
}

func findOp[T graph.Op](plan *graph.Plan) (found T, ok bool) {
	for _, op := range slices.Concat(plan.Waves...) {
		if found, ok = op.(T); ok {
			break
		}
	}
	return found, ok
}

type poisonedStep struct {
	graph.Executable
	*poisonedBackend
	plan   *graph.Plan
	update *graph.AdamW
}

func (s poisonedStep) Run() error {
	rates := graph.Cast[graph.AdamWRates](s.Input(s.update.Rates))[0]
	if s.times > 0 && rates.VarianceCorrection == float32(1-math.Pow(beta2, float64(s.step))) {
		s.times--
		s.poison(s.Executable, s.plan)
	}
	return s.Executable.Run()
}

// setRamp spoils the gradient and not the terms of the loss, which are summed without their weights.
func setRamp(value float64) func(graph.Executable, *graph.Plan) {
	return func(e graph.Executable, plan *graph.Plan) {
		ramp := plan.Inputs[slices.IndexFunc(plan.Inputs, func(t *graph.Tensor) bool { return t.Size() == 1 })]
		graph.Cast[float32](e.Input(ramp))[0] = float32(value)
	}
}

func spoilLabels(e graph.Executable, plan *graph.Plan) {
	labels := plan.Inputs[slices.IndexFunc(plan.Inputs, func(t *graph.Tensor) bool { return t.Type == graph.Float32 })]
	graph.Cast[float32](e.Input(labels))[0] = float32(math.NaN())
}

// longerRun saves every third step, and records only at the ends of its epochs of fourteen.
func longerRun(t *testing.T) Config {
	c := smallRun(t)
	c.Steps, c.LogEvery, c.Batch, c.ClipSeconds = 30, 100, []int{1, 0, 1}, 0.5
	return c
}

func TestDivergenceNamesItsStep(t *testing.T) { testDivergence(t, cpu.New()) }

func testDivergence(t *testing.T, backend graph.Backend) {
	c := longerRun(t)
	set := must(loadData(t.Context(), c, must(locate(c.Data))(t), history{}, newDisplay(io.Discard)))(t)
	defer set.Close()
	clips := must(newSampler(c, set, func(string) {}))(t)
	for _, test := range []struct {
		step   int
		poison func(graph.Executable, *graph.Plan)
		cause  string
	}{
		{4, spoilLabels, "the loss is not finite"},
		{5, setRamp(math.NaN()), "the gradient of "},
		{6, setRamp(1e30), "or its square, is not finite"}, // which leaves the weights finite
	} {
		dir, drawn := t.TempDir(), clips.clips(test.step)
		_, err := Run(t.Context(), c, dir, &poisonedBackend{backend, test.step, math.MaxInt, test.poison}, io.Discard)
		wantError(t, err, fmt.Sprintf("diverged at step %d:", test.step), test.cause, "saved after step 3",
			fmt.Sprintf("strong: %s from %g s\n", drawn[0].Name, float64(drawn[0].Start)/16000), "unlabelled: "+drawn[1].Name)
		if m := must(model.Load(dir))(t); m.Steps != 3 {
			t.Errorf("the model is of step %d", m.Steps)
		}
	}
}

func TestRunGoesOnAfterAPassingFault(t *testing.T) {
	c, dir, unbroken := smallRun(t), t.TempDir(), t.TempDir()
	_, err := Run(t.Context(), c, dir, &poisonedBackend{cpu.New(), 5, 1, setRamp(math.NaN())}, io.Discard)
	wantError(t, err, "not when the steps were repeated", "saved after step 4")
	must(runQuietly(t, c, dir))(t)
	must(runQuietly(t, c, unbroken))(t)
	wantSameRun(t, dir, unbroken)
}
