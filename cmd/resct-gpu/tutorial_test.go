package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/synth"
)

// labelInAudacity moves a part of a synthesised set to a folder of its own, with a label track beside each recording.
func labelInAudacity(t *testing.T, part, folder string) {
	t.Helper()
	events, err := labels.ReadEvents(part + ".tsv")
	succeed(t, err)
	succeed(t, os.Rename(part, folder))
	for name, list := range events {
		var track []byte
		for _, e := range list {
			track = fmt.Appendf(track, "%f\t%f\t%s\n", e.Onset, e.Offset, e.Label)
		}
		succeed(t, os.WriteFile(filepath.Join(folder, strings.TrimSuffix(name, ".wav")+".txt"), track, 0o666))
	}
}

func TestTutorial(t *testing.T) {
	page := contents(t, "../../docs/tutorial.md")
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	succeed(t, synth.Write(t.Context(), "made", synth.Builtin(), synth.Options{Seed: 1, Seconds: 8, Strong: 40, Unlabeled: 20, Validation: 20}))
	labelInAudacity(t, "made/strong", "garden")
	labelInAudacity(t, "made/validation", "test")
	succeed(t, os.Rename("made/unlabeled", "garden/may"))

	const hurried = "--steps 200 --set clip_seconds=3"
	for _, command := range regexp.MustCompile(`(?m)^resct-gpu (.*)$`).FindAllSubmatch(page, -1) {
		line := string(command[1])
		if strings.HasPrefix(line, "train") {
			line += " " + hurried
		}
		if !strings.HasPrefix(line, "check") && !strings.HasPrefix(line, "export") {
			line += " --device cpu" // a simulated GPU would take many minutes
		}
		stdout, stderr := call(t, 0, line)
		t.Logf("%s\n%s%s", command[0], stderr, stdout)
	}

	stdout, _ := call(t, 0, "evaluate --model run --truth test --json")
	var scores struct {
		F1 float64 `json:"segment_f1"`
	}
	if succeed(t, json.Unmarshal([]byte(stdout), &scores)); !(scores.F1 > 0.7) {
		t.Errorf("the segment F1 is %g", scores.F1)
	}
	for pattern, want := range map[string]int{"events.csv": 1, "guesses/*.txt": 20, "pictures/*.png": 20, "garden.onnx": 1} {
		if found, _ := filepath.Glob(pattern); len(found) != want {
			t.Errorf("got %d of %s, want %d", len(found), pattern, want)
		}
	}
}
