package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/synth"
)

const leakTrain = "train --device cpu --model efficrnn-tiny --batch 1,0,0 --steps 2 --set clip_seconds=2 --set data.cache=cache "

func inLeakFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for seed, name := range []string{"first", "second"} {
		succeed(t, synth.Write(t.Context(), name, synth.Builtin(), synth.Options{Seed: uint64(seed + 1), Seconds: 2, Strong: 12}))
	}
	succeed(t, os.CopyFS("copy", os.DirFS("first")))
	call(t, 0, leakTrain+"--data first --out run --set data.hold_out=0")
}

// editModel saves a run's model to a path, after a change.
func editModel(t *testing.T, run, path string, change func(*model.Model)) {
	t.Helper()
	m, err := model.Load(run)
	succeed(t, err)
	change(m)
	succeed(t, m.Save(path))
}

func TestAModelRemembersThroughCopiesAndFineTuning(t *testing.T) {
	inLeakFolder(t)
	call(t, 0, leakTrain+"--data second --out tuned --init run")
	succeed(t, os.Rename("tuned/model.safetensors", "alone.safetensors"))
	succeed(t, os.RemoveAll("first"))
	succeed(t, os.RemoveAll("run"))
	stdout, _ := call(t, 0, "evaluate --device cpu --model alone.safetensors --truth copy")
	requireText(t, stdout, "12 of 12 clips, 12 trained on")
	stdout, _ = call(t, 0, "evaluate --device cpu --model alone.safetensors --truth tuned/held-out --json")
	requireText(t, stdout, `"trained_on_clips": []`)
	if strings.Contains(string(contents(t, "alone.safetensors")), ".wav") {
		t.Error("the model names a file")
	}
	for range 2 { // also once it has finished
		stdout, _ = call(t, 0, leakTrain+"--data copy --out third --init alone.safetensors")
		requireText(t, stdout[strings.LastIndex(strings.TrimSpace(stdout), "\n"):], "validation scores are too high")
	}
	requireText(t, string(contents(t, "third/report.html")), "Too high", "The scores are too high")
	requireText(t, string(contents(t, "third/metrics.jsonl")), `"leaked_recordings":`)
}

func TestAnEarlierModelIsKnownByItsRunFolder(t *testing.T) {
	inLeakFolder(t)
	call(t, 0, leakTrain+"--data second --out tuned --init run")
	for _, run := range []string{"run", "tuned"} {
		editModel(t, run, run, func(m *model.Model) { m.Steps, m.PlannedSteps, m.Learnt = 1, 0, nil })
	}
	for _, moved := range []string{"none", "first"} {
		succeed(t, os.RemoveAll(moved))
		stdout, stderr := call(t, 0, "evaluate --device cpu --model tuned --truth copy")
		requireText(t, stdout+stderr, "12 trained on", "step 1 of 2")
	}
}

// oppose rewrites a folder's mono WAV files with a second channel in opposite phase, so that their mean is silence.
func oppose(t *testing.T, folder string) {
	paths, err := filepath.Glob(folder + "/*.wav")
	succeed(t, err)
	for _, path := range paths {
		const headerSize = 44
		mono, le := contents(t, path), binary.LittleEndian
		stereo := slices.Clone(mono[:headerSize])
		for _, field := range []int{28, 40} { // the bytes in a second, and in all
			le.PutUint32(stereo[field:], 2*le.Uint32(mono[field:]))
		}
		stereo[22], stereo[32] = 2, 4 // the channels, and the bytes in a frame
		for sample := range slices.Chunk(mono[headerSize:], 2) {
			stereo = le.AppendUint16(append(stereo, sample...), -le.Uint16(sample))
		}
		succeed(t, os.WriteFile(path, stereo, 0o666))
	}
}

func TestChannelsThatCancelAreHeardByEveryCommand(t *testing.T) {
	inLeakFolder(t)
	oppose(t, "copy/strong")
	stdout, _ := call(t, 0, "evaluate --device cpu --model run --truth copy")
	requireText(t, stdout, "12 of 12 clips, 12 trained on")
	stdout, _ = call(t, 1, "check --json "+withValidation(t, "first", "copy"))
	requireText(t, stdout, "same_audio")
	for _, folder := range []string{"first", "copy"} {
		paths, _ := filepath.Glob(folder + "/strong/*.wav")
		succeed(t, os.Rename(paths[0], folder+"/x.wav"))
		call(t, 0, "features --device cpu --model run "+folder+"/x.wav --out "+folder+"/x.npy")
		call(t, 0, "detect --device cpu --model run "+folder+"/x.wav --pictures "+folder)
	}
	for _, name := range []string{"/x.npy", "/x.events.png"} {
		if !slices.Equal(contents(t, "first"+name), contents(t, "copy"+name)) {
			t.Errorf("%s differs from that of one channel", name)
		}
	}
}

// withValidation makes a data folder of one folder's strong part, with that of another as validation.
func withValidation(t *testing.T, training, validation string) string {
	succeed(t, os.CopyFS("both", os.DirFS(training)))
	succeed(t, os.CopyFS("both/validation", os.DirFS(validation+"/strong")))
	succeed(t, os.WriteFile("both/validation.tsv", contents(t, validation+"/strong.tsv"), 0o666))
	return "both"
}

func TestAnUnfinishedModelSaysSo(t *testing.T) {
	inLeakFolder(t)
	editModel(t, "run", "early.safetensors", func(m *model.Model) { m.Steps = 1 })
	for _, command := range []string{
		"detect --device cpu second/strong --model ", "evaluate --device cpu --truth second --model ",
		"tune --device cpu --filter median --truth second --model ", "export --model ",
	} {
		_, stderr := call(t, 0, command+"early.safetensors")
		requireText(t, stderr, "early.safetensors is unfinished", "step 1 of 2")
		if _, stderr = call(t, 0, command+"run"); strings.Contains(stderr, "unfinished") {
			t.Errorf("a finished run gives %s", stderr)
		}
	}
	_, stderr := call(t, 0, leakTrain+"--data second --out tuned --init early.safetensors")
	requireText(t, stderr, "early.safetensors is unfinished")
}
