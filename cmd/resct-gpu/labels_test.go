package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabelsOfTheSharedCases(t *testing.T) {
	answers, _ := filepath.Glob("../../../shared/file-cases/*/expected.tsv")
	if answers == nil {
		t.Skip("the shared file cases are absent")
	}
	for _, answer := range answers {
		line := "labels " + filepath.Join(filepath.Dir(answer), "data")
		if strings.Contains(answer, "1252") { // only a guess could tell its encoding
			_, stderr := call(t, exitFailed, line)
			requireText(t, stderr, "Save it again with the encoding UTF-8")
		} else if got, _ := call(t, 0, line); got != string(contents(t, answer)) {
			t.Errorf("%s:\n%s", answer, got)
		}
	}
	// The right words for a refusal are prose, so this holds only that there is one, and that it names a file of the case.
	messages, _ := filepath.Glob("../../../shared/file-cases/*/expected-message.txt")
	for _, message := range messages {
		data := filepath.Join(filepath.Dir(message), "data")
		if strings.Contains(data, "harp") { // it has no labels, and the audio package tests it
			continue
		}
		_, stderr := call(t, exitFailed, "labels "+data)
		requireText(t, stderr, data+string(filepath.Separator))
	}
}

func TestLabelsConvertsAndLosesNothing(t *testing.T) {
	writeTree(t, map[string]string{"d/x/a.txt": "0.5\t1\towl\n", "d/b.txt": ""}, map[string]float32{"d/x/a.wav": 0.5, "d/b.wav": 0.25})
	want, _ := call(t, 0, "labels d")
	if want != "filename\tonset\toffset\tevent_label\tvalue\nb.wav\t\t\t\t\nx/a.wav\t0.500\t1.000\towl\t1\n" {
		t.Errorf("got %q", want)
	}
	call(t, exitUsage, "labels d --format raven")
	call(t, exitUsage, "labels d --format audacity --out d --set labels.rename=owl=bird")
	call(t, exitUsage, "labels d --set steps=3")
	call(t, exitUsage, "labels d --set labels.columns=colour=red")
	call(t, 0, "labels d --format raven --out d/labels")
	succeed(t, os.Remove("d/x/a.txt"))
	succeed(t, os.Remove("d/b.txt"))
	if got, _ := call(t, 0, "labels d"); got != want {
		t.Errorf("from Raven's tables: %q", got)
	}
	succeed(t, os.RemoveAll("d/labels"))
	call(t, exitFailed, "labels d")
	call(t, exitFailed, "check d")
}

func TestARunIsScoredByItsOwnNames(t *testing.T) {
	writeTree(t, map[string]string{
		"d/a.txt": "0\t0.5\twren\n1\t1.5\tcar\n", "d/b.txt": "0.5\t1\tjay, young\n", "rules.toml": `labels.rename = ["wren=bird", "jay, young=bird", "*="]`,
		"t/c.txt": "0\t1\twren\n1\t2\tcar\n", "t/d.txt": "0\t1\tjay, young\n", "n/c.txt": "0\t1\tbird\n", "n/d.txt": "0\t1\tbird\n",
	}, map[string]float32{"d/a.wav": 0.5, "d/b.wav": 0.25, "t/c.wav": 0.1, "t/d.wav": 0.2, "n/c.wav": 0.1, "n/d.wav": 0.2})
	call(t, 0, "train --device cpu --model efficrnn-tiny --batch 1,0,0 --steps 2 --set clip_seconds=2 --set data.cache=cache --set data.hold_out=0 --data d --out run --config rules.toml")
	old, _ := call(t, 0, "evaluate --device cpu --model run --per-class --truth t")
	renamed, _ := call(t, 0, "evaluate --device cpu --model run --per-class --truth n")
	if old != renamed || !strings.Contains(old, "bird") || strings.Contains(old, "car") {
		t.Errorf("with the old names:\n%s\nwith the new:\n%s", old, renamed)
	}
	succeed(t, os.Rename("run/model.safetensors", "moved.safetensors"))
	if moved, _ := call(t, 0, "evaluate --device cpu --model moved.safetensors --per-class --truth t"); strings.ReplaceAll(moved, "moved.safetensors", "run") != old {
		t.Errorf("out of its run's folder:\n%s\nin it:\n%s", moved, old)
	}
}
