package train

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
)

// qualify gives every event of a table one value, and makes the first quarter of a second of its clip unknown.
func qualify(t *testing.T, plain, path, value string) {
	header, rows, _ := strings.Cut(plain, "\n")
	text := header + "\tvalue\n"
	for row := range strings.Lines(rows) {
		name, _, _ := strings.Cut(row, "\t")
		text += strings.TrimSpace(row) + "\t" + value + "\n" + name + "\t0\t0.25\t\t?\n"
	}
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func TestARunOnFractionsAndUnknownStretches(t *testing.T) {
	c, dir := smallRunOf(t, DefaultPreset), t.TempDir()
	strong, validation := filepath.Join(c.Data.Folder, "strong.tsv"), filepath.Join(c.Data.Folder, "validation.tsv")
	plain := string(must(os.ReadFile(strong))(t))
	qualify(t, plain, strong, "0.75")
	qualify(t, string(must(os.ReadFile(validation))(t)), validation, "0.75")
	last := must(Run(t.Context(), c, dir, cpu.New(), io.Discard))(t)
	if v := last.Validation; !(last.Losses["supervised"] > 0 && v.Loss > 0 && v.Unknown > 0.1 && v.Unknown <= 0.25) || !strings.Contains(v.String(), "% left out") {
		t.Errorf("got the losses %v and the scores %+v", last.Losses, *v)
	}
	qualify(t, plain, strong, "0.7")
	_, err := Run(t.Context(), c, dir, cpu.New(), io.Discard)
	wantError(t, err, "other labels or another length: strong_0000.wav (strong)")
}

func TestTheValidationLossTakesFractionsAndSkipsUnknownFrames(t *testing.T) {
	v := validator{data: dataset.Validation{Recordings: []dataset.Recording{{Name: "a"}}, Marks: map[string][]metrics.Mark{"a": {
		{Event: metrics.Event{Offset: 1, Label: "dog"}, Value: 0.25}, {Event: metrics.Event{Onset: 1.5, Offset: 2}, Value: metrics.Unknown},
	}}}}
	got := v.loss(map[string]*metrics.Scores{"a": {Classes: []string{"dog"}, Edges: []float64{0, 1, 2, 3}, Values: [][]float64{{0.4, 1, 0.1}}}})
	if want := -(0.25*math.Log(0.4) + 0.75*math.Log(0.6) + math.Log(0.9)) / 2; !(math.Abs(got-want) < 1e-12) {
		t.Errorf("got %g, want %g", got, want)
	}
}
