package train

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/safetensors"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/rundir"
)

// onStillClock runs a test in which only sleeping takes time. It has one thread, as others would poll by that clock.
func onStillClock(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, test)
}

func TestHostWaitsOnlyToRecordAndToCopyEachTenth(t *testing.T) {
	const copies = 7 // the sums, two networks' parameters and statistics, and two moments
	var reads []int
	backend := &watchedBackend{Backend: cpu.New()}
	backend.afterStep = func(int) { reads, backend.reads = append(reads, backend.reads), 0 }
	onStillClock(t, func(t *testing.T) {
		must(Run(t.Context(), longerRun(t), t.TempDir(), backend, io.Discard))(t)
	})
	if want := slices.Repeat([]int{0, 0, copies}, 4); !slices.Equal(reads[1:][:len(want)], want) {
		t.Errorf("between the steps came %v reads, want %v", reads[1:], want)
	}
}

// A slowBackend takes its time on a test's clock, and calls look after each step and each batch of validation.
type slowBackend struct {
	graph.Backend
	step, validation time.Duration
	look             func(isStep bool)
}

type slowProgram struct {
	graph.Executable
	*slowBackend
	isStep bool
}

func (b *slowBackend) Compile(plan *graph.Plan) (graph.Executable, error) {
	executable, err := b.Backend.Compile(plan)
	return slowProgram{executable, b, plan.Trains()}, err
}

func (p slowProgram) Run() error {
	time.Sleep(map[bool]time.Duration{true: p.step, false: p.validation}[p.isStep])
	p.look(p.isStep)
	return p.Executable.Run()
}

func TestAKillLosesAtMostThirtySeconds(t *testing.T) {
	onStillClock(t, func(t *testing.T) {
		c, dir, done := longerRun(t), t.TempDir(), 0
		backend := &slowBackend{Backend: cpu.New(), step: 11 * time.Second, validation: time.Minute}
		backend.look = func(isStep bool) {
			allowed := time.Duration(0) // during a long validation
			if isStep {
				done, allowed = done+1, maxLostWork
			}
			if saved := must(rundir.ReadCheckpoint(dir))(t); time.Duration(done-saved.Step)*backend.step > allowed {
				t.Errorf("at step %d the checkpoint is of step %d", done, saved.Step)
			}
		}
		var log strings.Builder
		must(Run(t.Context(), c, dir, backend, &log))(t)
		if warnings := strings.Count(log.String(), "Warning: a validation takes"); warnings != 1 {
			t.Errorf("got %d warnings, want one:\n%s", warnings, &log)
		}
	})
}

func TestDamageLosesNothing(t *testing.T) {
	c, whole := smallRun(t), t.TempDir()
	want := must(runQuietly(t, c, whole))(t)
	tuned := must(model.Load(whole))(t)
	tuned.PostProcessing.Tuned = &metrics.Tuning{Metric: "psds1"}
	check(t, tuned.Save(whole))
	damage := func(t *testing.T, name string, change func([]byte) []byte) string {
		dir := filepath.Join(t.TempDir(), "run")
		check(t, os.CopyFS(dir, os.DirFS(whole)))
		check(t, os.WriteFile(filepath.Join(dir, name), change(contents(t, dir, name)), 0o666))
		return dir
	}
	wantFinished := func(t *testing.T, dir string, isFinished bool) {
		t.Helper()
		if last, got, err := rundir.Finished(c, dir); err != nil || got != isFinished || got && *last.Validation != *want.Validation {
			t.Errorf("Finished gives %+v, %v, %v", last, got, err)
		}
	}
	flip := func(data []byte) []byte { data[len(data)/2] ^= 1; return data }
	same := func(data []byte) []byte { return data }

	t.Run("in the newest checkpoint", func(t *testing.T) {
		dir := damage(t, rundir.CheckpointFile, flip)
		wantFinished(t, dir, false)
		wantLog(t, c, dir, "do not match its checksum; going on from the checkpoint before it, of step 6", "tuned, so it is kept")
		wantFinished(t, dir, true)
		wantSameRun(t, dir, whole)
		check(t, os.Remove(filepath.Join(dir, rundir.CheckpointFile)))
		must(rundir.ReadCheckpoint(dir))(t) // the previous one is whole
	})
	t.Run("by a kill while checkpoints change places", func(t *testing.T) {
		const nextFile = ".checkpoint-next.safetensors"
		dir := damage(t, rundir.CheckpointFile, same)
		check(t, os.Rename(filepath.Join(dir, rundir.CheckpointFile), filepath.Join(dir, nextFile)))
		debris, others := []string{"." + nextFile + "123", "." + model.FileName + "45"}, []string{".notes7", "." + rundir.ConfigFile + ".swp"}
		for _, name := range slices.Concat(debris, others) {
			check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
		}
		wantLog(t, c, dir, "no such file", "of step 6")
		wantSameRun(t, dir, whole)
		if f := (&rundir.Dir{Path: dir}); slices.ContainsFunc(debris, f.Has) || !f.Has(others[0]) || !f.Has(others[1]) {
			t.Errorf("the folder holds %v", must(os.ReadDir(dir))(t))
		}
	})
	for name, change := range map[string]func([]byte) []byte{
		"in the last record":      func(data []byte) []byte { return data[:len(data)-20] },
		"in the last line's end":  bytes.TrimSpace,
		"between the first lines": func(data []byte) []byte { return bytes.Replace(data, []byte("\n"), []byte("\n\x00\x00\n"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := damage(t, rundir.MetricsFile, change)
			wantFinished(t, dir, true)
			wantLog(t, c, dir, "already finished")
			wantSameRun(t, dir, whole)
		})
	}
	t.Run("but a later release's checkpoint is not replaced", func(t *testing.T) {
		dir, later := damage(t, rundir.CheckpointFile, same), safetensors.Format{Name: "resct-gpu checkpoint", Version: 99}
		check(t, later.Write(filepath.Join(dir, rundir.CheckpointFile), safetensors.File{}))
		_, err := runQuietly(t, c, dir)
		wantError(t, err, "use a newer release")
	})
}

func TestRunMayChangeWhenItRecords(t *testing.T) {
	c, dir, unbroken := smallRun(t), t.TempDir(), t.TempDir()
	must(runQuietly(t, c, unbroken))(t)
	interruptAfter(t, 4, c, dir, cpu.New())
	c.LogEvery, c.ValidateEvery = 5, 9
	wantLog(t, c, dir, "log_every was 2 and is now 5; validate_every was 1 and is now 9")
	if !bytes.Equal(contents(t, dir, model.FileName), contents(t, unbroken, model.FileName)) {
		t.Error("the model differs")
	}
	wantError(t, errors.New(string(contents(t, dir, rundir.ConfigFile))), "log_every = 5\n")
}

func TestOtherDataIsNamed(t *testing.T) {
	c, dir := format1Run(t), t.TempDir()
	interruptAfter(t, 1, c, dir, cpu.New())
	in := func(name string) string { return filepath.Join(c.Data.Folder, name) }
	check(t, os.Rename(in("unlabeled/d.wav"), in("unlabeled/z.wav")))
	check(t, os.WriteFile(in("strong.tsv"), bytes.Replace(contents(t, c.Data.Folder, "strong.tsv"), []byte("0.3"), []byte("0.31"), 1), 0o666))
	_, err := runQuietly(t, c, dir)
	want := "another --out\n  new recordings: z.wav (unlabelled)\n  missing recordings: d.wav (unlabelled)\n  other labels or another length: a.wav (strong)"
	if err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got the error %v", err)
	}
}
