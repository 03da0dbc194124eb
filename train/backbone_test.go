package train

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/internal/pytorch/pytorchtest"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/model/mobilenet"
	"github.com/resct/resct-gpu/train/config"
	"github.com/resct/resct-gpu/train/method"
	"github.com/resct/resct-gpu/train/rundir"
)

// writeBackbone saves random weights as the authors of mn04_as lay them out.
func writeBackbone(t *testing.T, path string, seed uint64) {
	t.Helper()
	spec := must(model.Named("mn04_as"))(t)
	spec.Classes = []string{"any"}
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, pytorchtest.Encode(mobilenet.Export("mn04_as", must(model.New(spec, seed))(t).Weights)), 0o666))
}

func withPretrained(t *testing.T, c Config, source string) Config {
	t.Helper()
	check(t, c.Set("pretrained", source))
	return c
}

func backboneFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "weights.pt")
	writeBackbone(t, path, 7)
	return path
}

// A stopper cancels a run at the first line of its log that has a word.
type stopper struct {
	word   string
	cancel func()
}

func (s stopper) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(s.word)) {
		s.cancel()
	}
	return len(line), nil
}

func TestARunResumesWithoutItsBackbonesFile(t *testing.T) {
	defer func(batches int) { roundBatches = batches }(roundBatches)
	roundBatches = 2
	path, base := backboneFile(t), smallRunOf(t, DefaultPreset)
	base.Method, base.Reuse, base.ShortestEpoch = "self-training", 2, 1
	unbroken, broken := t.TempDir(), t.TempDir()
	must(runQuietly(t, withPretrained(t, base, path), unbroken))(t)
	first := must(withPretrained(t, base, path).FirstModel([]string{"any"}))(t)
	m := must(model.Load(unbroken))(t)
	for name, values := range m.Weights {
		if isSame := slices.Equal(values.Float32s(), first.Weights[name].Float32s()); isSame != strings.HasPrefix(name, "backbone.") {
			t.Errorf("%s is unchanged: %t", name, isSame)
		}
	}
	if m.Features.Rate != 32000 || m.Features.CutoffHz != 8000 {
		t.Errorf("from recordings at 16 kHz, the features are %+v", m.Features)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Run(ctx, withPretrained(t, base, path), broken, cpu.New(), stopper{"Epoch 1", cancel}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	writeBackbone(t, path, 8)
	_, err := runQuietly(t, withPretrained(t, base, path), broken)
	wantError(t, err, "pretrained was the weights")
	_, err = runQuietly(t, base, broken)
	wantError(t, err, "and is now none")

	check(t, os.Remove(path))
	wantLog(t, withPretrained(t, base, path), broken, "Resuming after step 3")
	for _, name := range []string{model.FileName, rundir.CheckpointFile} {
		if !bytes.Equal(contents(t, broken, name), contents(t, unbroken, name)) {
			t.Errorf("%s differs from an unbroken run's", name)
		}
	}
	if run := must(Inspect(broken))(t); run.Features.FrontEnd != m.Features.FrontEnd {
		t.Errorf("the run's features are %+v", run.Features)
	}
	if _, err = runQuietly(t, withPretrained(t, base, path), t.TempDir()); !usage.Is(err) {
		t.Errorf("a new run without the file gives %v", err)
	}

	again := base
	again.Steps = 2
	check(t, again.Set("init", unbroken))
	tuned := t.TempDir()
	must(runQuietly(t, again, tuned))(t)
	if got := must(model.Load(tuned))(t).Weights["head.spread"]; !slices.Equal(got.Float32s(), m.Weights["head.spread"].Float32s()) {
		t.Error("fine-tuning standardised the head anew")
	}
}

// Until a batch is reused, the two parts of a step must do what the whole does.
func TestEveryMethodGivesTheSameInTwoParts(t *testing.T) {
	c := withPretrained(t, smallRunOf(t, DefaultPreset), backboneFile(t))
	set := must(loadData(t.Context(), c, must(locate(c.Data))(t), history{}, newDisplay(io.Discard)))(t)
	defer set.Close()
	for _, c.Method = range method.Names() {
		var sums [][]float32
		for _, c.Reuse = range []int{1, 2} {
			trainer := must(newTrainer(c, set.Classes, must(newSampler(c, set, nil))(t), cpu.New()))(t)
			check(t, errors.Join(trainer.advance(), trainer.advance()))
			sums = append(sums, must(trainer.program.Read(trainer.sums))(t))
			check(t, trainer.close())
		}
		if !slices.Equal(sums[0], sums[1]) || !(sums[0][0] > 0) {
			t.Errorf("%s: the losses are %v in one part, and %v in two", c.Method, sums[0], sums[1])
		}
	}
}

func TestSelfTrainingFixesItsTeacherAndKeepsItsStudent(t *testing.T) {
	c := paper()
	c.Method, c.Model, c.ClipSeconds, c.Batch, c.Steps = "self-training", "efficrnn-tiny", 0.5, []int{1, 1, 1}, 4
	set := noise(c)
	trainer := must(newTrainer(c, set.Classes, must(newSampler(c, set, nil))(t), cpu.New()))(t)
	defer trainer.close()
	var moves []bool
	for range 4 {
		before := must(trainer.program.Read(trainer.Teacher.Parameters.Flat()))(t)
		check(t, trainer.advance())
		moves = append(moves, !slices.Equal(before, must(trainer.program.Read(trainer.Teacher.Parameters.Flat()))(t)))
	}
	if half, number, isSecond := trainer.schedule.half(3); half.steps != 2 || number != 1 || !isSecond {
		t.Errorf("the third step is number %d of %d", number, half.steps)
	}
	check(t, trainer.restartStudent())
	if got, want := must(trainer.Student.Buffers().Read(trainer.program))(t), must(c.FirstModel(set.Classes))(t).Weights; !slices.Equal(got["frame.weight"].Float32s(), want["frame.weight"].Float32s()) {
		t.Error("the student did not start anew")
	}
	if !slices.Equal(moves, []bool{true, true, false, false}) || trainer.kept() != trainer.Student {
		t.Errorf("the teacher moves in the steps %v", moves)
	}
}

func TestEachBatchServesItsShareOfSteps(t *testing.T) {
	tr := &trainer{step: &step{}, embedder: &embedder{kept: make([]embedded, 3)}}
	tr.config.Reuse = 2
	var got []int
	for step := 1; step <= 13; step++ {
		got = append(got, tr.batchOf(step))
	}
	if want := []int{1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6, 7}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if tr.schedule.steps = 10; tr.batches() != 6 {
		t.Errorf("ten steps have %d batches", tr.batches())
	}
}

func TestANamedBackboneComesFromTheCache(t *testing.T) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	c := withPretrained(t, must(Preset(config.AutoPreset))(t), "MN04_as")
	cached := must(c.MissingBackbone())(t).Path(must(downloadFolder())(t))
	writeBackbone(t, cached, 7) // so nothing is downloaded
	c = must(fetchBackbone(t.Context(), c, newDisplay(io.Discard)))(t)
	if want := withPretrained(t, c, backboneFile(t)).Identity(); c.Model != "mn04_as" || c.Identity()["pretrained"] != want["pretrained"] {
		t.Errorf("the model is %s, with %s", c.Model, c.Identity()["pretrained"])
	}
	check(t, os.Truncate(cached, 1000))
	_, err := fetchBackbone(t.Context(), withPretrained(t, c, "mn04_as"), newDisplay(io.Discard))
	wantError(t, err, cached, "cut short", "remove it")
}

func TestFineTuningMovesOnlyTheLastBlocks(t *testing.T) {
	c, first, second := smallRunOf(t, DefaultPreset), t.TempDir(), t.TempDir()
	must(runQuietly(t, withPretrained(t, c, backboneFile(t)), first))(t)
	check(t, c.Set("tune_blocks", "2"))
	wantError(t, c.Validate(), "tune_blocks needs a trained head")
	check(t, c.Set(config.InitKey, first))
	must(runQuietly(t, c, second))(t)
	before, after := must(model.Load(first))(t).Weights, must(model.Load(second))(t).Weights
	for name, moves := range map[string]bool{
		"blocks.12.project.conv": false, "blocks.13.expand.conv": true, "blocks.13.expand.norm": false, "blocks.14.se.reduce": true, "top.conv": true,
	} {
		if name = "backbone." + name + ".weight"; slices.Equal(before.Values(name), after.Values(name)) == moves {
			t.Errorf("%s should move: %t", name, moves)
		}
	}
}

func TestANetworksSizeIncludesItsFrozenLayers(t *testing.T) {
	spec := must(model.Named("mn04_as"))(t)
	spec.Classes = []string{"any"}
	frozen := sizeOf(spec)
	spec.Design.Encoder.(*mobilenet.Encoder).Tuned = 5
	if tuned := sizeOf(spec); tuned != frozen {
		t.Errorf("the size is %v if frozen, and %v with tuned blocks", frozen, tuned)
	}
}
