package train

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model"
)

const (
	referenceDir   = "../../shared/reference"
	recordingsDir  = "../../shared/esc10"
	pythonVariable = "RESCT_REFERENCE_PYTHON"
)

func requirePython(t *testing.T) {
	t.Helper()
	if os.Getenv(pythonVariable) == "" {
		t.Skipf("%s does not name a Python with PyTorch", pythonVariable)
	}
}

func requireReference(t *testing.T) {
	t.Helper()
	requirePython(t)
	for _, dir := range []string{referenceDir, recordingsDir} {
		if _, err := os.Stat(dir); err != nil {
			t.Skipf("the PyTorch reference or its recordings are absent: %v", err)
		}
	}
}

func runPython(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	python := exec.CommandContext(t.Context(), os.Getenv(pythonVariable), args...)
	python.Env = append(os.Environ(), "PYTHONPATH="+referenceDir, "PYTHONDONTWRITEBYTECODE=1", "OMP_NUM_THREADS=1")
	python.Stderr = &complaints
	out, err := python.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args[0], err, &complaints)
	}
	return out
}

// realClips writes four clips of two seconds, each an event over a background, from field recordings.
func realClips(t *testing.T) (paths []string) {
	t.Helper()
	requireReference(t)
	const rate = 16000
	first := func(class string) []float32 {
		recordings := must(audio.List(filepath.Join(recordingsDir, class)))(t)
		reader := must(audio.Open(recordings[0], rate))(t)
		defer reader.Close()
		return must(reader.ReadAtMost(2 * rate))(t)
	}
	for _, pair := range [][2]string{{"Dog", "Rain"}, {"Rooster", "Fire"}, {"Baby_cry", "Sea_waves"}, {"Chainsaw", "Rain"}} {
		mix, background := first(pair[0]), first(pair[1])
		for i := range mix {
			mix[i] = 0.7*mix[i] + 0.2*background[i]
		}
		paths = append(paths, filepath.Join(t.TempDir(), pair[0]+".wav"))
		check(t, audio.WriteWAV(paths[len(paths)-1], mix, rate))
	}
	return paths
}

func TestSavedModelScoresAlikeInPyTorch(t *testing.T) { testSavedModel(t, cpu.New()) }

func testSavedModel(t *testing.T, backend graph.Backend) {
	recording, dir, c := realClips(t)[0], t.TempDir(), smallRun(t)
	c.ClipSeconds, c.Steps, c.LearningRate = 2, 12, 0.01
	must(Run(t.Context(), c, dir, backend, io.Discard))(t)

	detector := must(detect.New(must(model.Load(dir))(t), backend))(t)
	defer detector.Close()
	got := slices.Concat(must(detector.Score(t.Context(), detect.File(recording)))(t).Values...)
	var want [][]float64
	check(t, json.Unmarshal(runPython(t, "testdata/score.py", model.Path(dir), recording), &want))

	e := largestError(got, slices.Concat(want...))
	t.Logf("scores from %.3f to %.3f differ by at most %.2g", slices.Min(got), slices.Max(got), e)
	if !(e <= tolerancesFor(backend, c.Model).score) {
		t.Errorf("the frame scores differ by %g", e)
	}
}
