package tensorboard

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// resume continues a log after a step, offers it steps 1 to last, and returns the file.
func resume(t testing.TB, path string, after, last int, loss float64) []byte {
	t.Helper()
	dir, err := os.OpenRoot(filepath.Dir(path))
	check(t, err)
	defer dir.Close()
	l, err := Open(dir, after)
	check(t, err)
	for step := 1; step <= last; step++ {
		check(t, l.Add(step, map[string]float64{"loss/möwe": loss, "half": float64(step) / 2}))
	}
	check(t, l.Close())
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func steps(t *testing.T, data []byte) (all []int) {
	t.Helper()
	for len(data) > 0 {
		step, size := firstEvent(data)
		if size == 0 {
			t.Fatalf("%d bytes after the steps %v are no event", len(data), all)
		}
		all, data = append(all, step), data[size:]
	}
	return all
}

func TestEachStepComesOnceWhereverTheLogWasCut(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	whole := resume(t, path, 0, 3, 1)
	for end := range len(whole) + 1 {
		check(t, os.WriteFile(path, whole[:end], 0o666))
		if got := steps(t, resume(t, path, 2, 4, 2)); !slices.Equal(got, []int{0, 1, 2, 3, 4}) {
			t.Fatalf("after a cut at %d the steps are %v", end, got)
		}
	}
	check(t, os.WriteFile(path, whole, 0o666))
	if kept := resume(t, path, 2, 2, 2); !bytes.HasPrefix(whole, kept) {
		t.Error("events that were kept have changed")
	}
}

func TestTensorBoardReadsAResumedLog(t *testing.T) {
	python := os.Getenv("RESCT_TENSORBOARD_PYTHON")
	if python == "" {
		t.Skip("RESCT_TENSORBOARD_PYTHON does not name a Python with TensorBoard")
	}
	dir := t.TempDir()
	resume(t, filepath.Join(dir, FileName), 0, 3, 0.25)
	resume(t, filepath.Join(dir, FileName), 1, 3, 0.75)
	const script = `import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
log = EventAccumulator(sys.argv[1], purge_orphaned_data=False).Reload()
for tag in log.Tags()["scalars"]:
    print(tag, [(e.step, e.value) for e in log.Scalars(tag) if e.wall_time > 1e9])`
	command := exec.CommandContext(t.Context(), python, "-X", "utf8", "-c", script, dir)
	command.Stderr = t.Output()
	got, err := command.Output()
	if want := "half [(1, 0.5), (2, 1.0), (3, 1.5)]\nloss/möwe [(1, 0.25), (2, 0.75), (3, 0.75)]\n"; err != nil || string(got) != want {
		t.Errorf("got %v and\n%swant\n%s", err, got, want)
	}
}

func FuzzFirstEvent(f *testing.F) {
	f.Add(resume(f, filepath.Join(f.TempDir(), FileName), 0, 1, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, frame(data)} {
			if _, size := firstEvent(data); size > len(data) {
				t.Errorf("%d bytes hold an event of %d", len(data), size)
			}
		}
	})
}
