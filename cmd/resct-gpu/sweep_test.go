package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/resct/resct-gpu/synth"
)

// A sweep starts its own program as a worker, which here is the test.
func init() {
	if slices.Contains(os.Args, "--"+workerFlag) {
		main()
	}
}

const smallSweep = " --config base.toml --out runs --device cpu"

func inSweepFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("SLURM_ARRAY_TASK_ID", "")
	t.Setenv("JOB_COMPLETION_INDEX", "")
	succeed(t, synth.Write(t.Context(), "data", synth.Builtin(), synth.Options{Seed: 1, Seconds: 1, Strong: 12, Unlabeled: 2, Validation: 3}))
	succeed(t, os.WriteFile("base.toml", []byte("model = 'efficrnn-tiny'\nsteps = 2\nbatch = [1, 0, 1]\nclip_seconds = 1\n[data]\nfolder = 'data'\ncache = 'cache'\n"), 0o666))
}

func TestWrongSweeps(t *testing.T) {
	inSweepFolder(t)
	for line, want := range map[string]string{
		"sweep --out runs":                                 "needs one grid",
		"sweep losses --data data":                         "needs --out",
		"sweep losses --out runs":                          "needs --data",
		"sweep resct-7" + smallSweep:                       "the built-in ones are",
		"sweep base.toml --print":                          "--print takes one of",
		"sweep base.toml" + smallSweep:                     "base.toml:1: model does not belong here",
		"sweep losses --loss cre" + smallSweep:             "the grid varies loss",
		"sweep cre-1 --set Model=crnn" + smallSweep:        "the grid varies model",
		"sweep losses --set seed=4" + smallSweep:           "from --seeds",
		"sweep losses --seeds 1;2" + smallSweep:            "--seeds must list",
		"sweep losses --shard 3" + smallSweep:              "--shard needs I/N",
		"sweep losses --format html" + smallSweep:          "markdown or csv",
		"sweep losses --out runs --data data --device gpu": "auto, cpu or cuda",
	} {
		_, stderr := call(t, exitUsage, line)
		requireText(t, stderr, want)
	}
	_, stderr := call(t, exitFailed, "sweep losses --data absent"+smallSweep)
	requireText(t, stderr, "absent")
	if _, err := os.Stat("runs"); err == nil {
		t.Error("a refused sweep left a folder")
	}
}

func TestShardsShareAFolderWithTrain(t *testing.T) {
	inSweepFolder(t)
	const losses = "sweep losses --seeds 1,2" + smallSweep
	call(t, 0, "train --preset best --config base.toml --device cpu --loss afl --seed 2 --out runs/afl/seed-2")
	stdout, _ := call(t, 0, losses+" --table")
	requireText(t, stdout, "| afl  | 1 of 2 | 0.", "| bce  | 0 of 2 | missing")

	var logs [2]strings.Builder
	var shards sync.WaitGroup
	for i := range logs {
		shards.Go(func() {
			if status := run(t.Context(), strings.Fields(fmt.Sprintf("%s --shard %d/2", losses, i)), new(strings.Builder), &logs[i]); status != 0 {
				t.Errorf("exit status %d:\n%s", status, &logs[i])
			}
		})
	}
	shards.Wait()
	requireText(t, logs[0].String(), "Shard: 0/2", "0 finished, 3 to train", "[cre/seed-1] Training", "Finished: cre/seed-1")
	requireText(t, logs[1].String(), "Shard: 1/2", "1 finished, 2 to train")

	call(t, 0, "train --preset best --config base.toml --device cpu --loss cre --seed 2 --out alone")
	if !slices.Equal(contents(t, "alone/model.safetensors"), contents(t, "runs/cre/seed-2/model.safetensors")) {
		t.Error("the sweep trained another model than train does")
	}

	put(t, "runs/losses-results.csv", string(contents(t, "runs/losses-results.csv"))+"a remark\n")
	refused(t, losses, "runs/losses-results.csv")
	succeed(t, os.Remove("runs/losses-results.sha256")) // as in a sweep of commit 1ccbee1
	call(t, 0, losses+" --no-audio")
	requireText(t, string(contents(t, "runs/losses-results.old-1.csv")), "a remark")
	requireText(t, string(contents(t, "runs/no-audio.txt")), "leave out the sound")

	succeed(t, os.RemoveAll("data"))
	for format, file := range map[string]string{"markdown": "runs/losses-results.md", "csv": "runs/losses-results.csv"} {
		if stdout, _ = call(t, 0, losses+" --table --format "+format); stdout != string(contents(t, file)) || strings.Contains(stdout, "not finished") {
			t.Errorf("got:\n%s\nand %s has:\n%s", stdout, file, contents(t, file))
		}
	}
}

func TestAPrintedGridRunsAndOutlivesAFailure(t *testing.T) {
	inSweepFolder(t)
	grid, _ := call(t, 0, "sweep losses --print")
	succeed(t, os.WriteFile("mine.toml", []byte(grid), 0o666))
	succeed(t, os.Mkdir("runs", 0o777))
	succeed(t, os.WriteFile("runs/afl", nil, 0o666))
	stdout, stderr := call(t, exitFailed, "sweep mine.toml --seeds 1"+smallSweep)
	requireText(t, stderr, "Failed: afl/seed-1: ", "runs failed")
	requireText(t, stdout, "| afl  | 0 of 1 |", "| cre  | 1 of 1 |", "Row afl: seed 1: ")
}

func TestSweepsChooseTheirPresetAsTrainDoes(t *testing.T) {
	inSweepFolder(t)
	call(t, 0, "train --config base.toml --device cpu --preset paper --loss afl --out runs/afl/seed-1")
	stdout, stderr := call(t, 0, "sweep losses --seeds 1 --table"+smallSweep)
	requireText(t, stdout+stderr, "| afl  | 1 of 1 | 0.", "training in runs began with it")
	for _, grid := range []string{"resct-3", "resct-4", "resct-5", "resct-6", "cre-1"} {
		text, _ := call(t, 0, "sweep --print "+grid)
		requireText(t, text, "\npreset = \"paper\"\n")
	}
	const rows = "[axes]\nmethod = ['resct']\n"
	succeed(t, os.WriteFile("plain.toml", []byte(rows), 0o666))
	succeed(t, os.WriteFile("named.toml", []byte("preset = 'paper'\n"+rows), 0o666))
	for flags, want := range map[string]string{"plain.toml": fromBest, "named.toml": fromPaper, "named.toml --preset best": fromBest} {
		succeed(t, os.RemoveAll("runs"))
		call(t, 0, "sweep --seeds 1 "+flags+smallSweep)
		requireText(t, string(contents(t, "runs/resct/seed-1/config.toml")), want)
	}
}
