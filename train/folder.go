package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/safetensors"
	"github.com/resct/resct-gpu/model"
)

// The files of a run folder, beside the model and TensorBoard's events.
const (
	checkpointFile = "checkpoint.safetensors"
	previousFile   = "checkpoint-previous.safetensors"
	nextFile       = ".checkpoint-next.safetensors"
	configFile     = "config.toml"
	inventoryFile  = "data.json"
	metricsFile    = "metrics.jsonl"
	usageFile      = "usage.json"
	versionsFile   = "versions.jsonl"
	lockFile       = ".lock"
)

// laterFiles are written only once there is a checkpoint.
var laterFiles = []string{model.FileName, configFile, inventoryFile, metricsFile, usageFile, versionsFile}

// A folder is a run folder that this process has locked.
type folder struct {
	dir     string
	made    []string // the folders that did not exist before, innermost first
	lock    *flock.Flock
	journal journal
}

// lockPatience covers the time that a killed process takes to let go.
const lockPatience = 3 * time.Second

func lockFolder(ctx context.Context, dir string) (*folder, error) {
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o666))}
	for parent := filepath.Clean(dir); isAbsent(parent) && parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		f.made = append(f.made, parent)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the run folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	switch _, err := f.lock.TryLockContext(ctx, lockPatience/100); {
	case errors.Is(err, context.Canceled):
		return nil, context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("another process is training in %s", dir)
	case err != nil:
		return nil, fmt.Errorf("cannot lock the run folder: %w", err)
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) has(name string) bool { return !isAbsent(f.path(name)) }

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// checkpoint returns the newest that is whole, or nil for a new run. A run's first file is its checkpoint, so any
// other without one is not ours.
func (f *folder) checkpoint() (*checkpoint, error) {
	newest, err := readCheckpoint(f.path(checkpointFile))
	if err == nil {
		return newest, nil
	}
	if errors.Is(err, safetensors.ErrNewer) || errors.Is(err, fs.ErrPermission) { // it may well be whole
		return nil, fmt.Errorf("cannot resume: %w", err)
	}
	if f.has(previousFile) {
		previous, previousErr := readCheckpoint(f.path(previousFile))
		if previousErr != nil {
			return nil, fmt.Errorf("cannot resume: %w; %w", err, previousErr)
		}
		previous.instead = err
		return previous, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot resume: %w", err)
	}
	if i := slices.IndexFunc(laterFiles, f.has); i >= 0 {
		return nil, fmt.Errorf("%s would be overwritten, and there is no checkpoint to resume from: choose another --out", f.path(laterFiles[i]))
	}
	return nil, nil
}

// addCheckpoint touches the two that are there only when the new one is whole on the disk.
func (f *folder) addCheckpoint(c *checkpoint) error {
	if err := c.write(f.path(nextFile)); err != nil {
		return err
	}
	if err := os.Rename(f.path(checkpointFile), f.path(previousFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(f.path(nextFile), f.path(checkpointFile)); err != nil {
		return err
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	_ = dir.Sync() // makes the names outlast a power cut, on the file systems that can
	return dir.Close()
}

// Finished returns the last record of the run in dir, if it has ended. A run with other settings is an error. It needs
// neither the data nor a device, and may be called while another process trains.
func Finished(c Config, dir string) (last Record, finished bool, err error) {
	f := &folder{dir: dir}
	saved, err := f.checkpoint()
	if err != nil || saved == nil {
		return last, false, err
	}
	if err := saved.checkSettings(dir, c); err != nil {
		return last, false, err
	}
	records, _, _, err := f.records(saved)
	if len(records) == 0 {
		return last, false, err
	}
	last = records[len(records)-1]
	return last, last.Step == cmp.Or(saved.Steps, c.Steps, -1), nil
}

// Differences counts the settings that keep the run in dir from resuming. It is 0 if there is no run to be read.
func Differences(c Config, dir string) int {
	saved, _ := (&folder{dir: dir}).checkpoint()
	if saved == nil {
		return 0
	}
	binding, _ := saved.changed(c)
	return len(binding)
}

func writeFile(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}

func writeJSON(path string, value any) error { return writeFile(path, jsonLine(value)) }

// jsonLine is for values that can always be encoded: plain data, with finite numbers.
func jsonLine(value any) []byte {
	text, _ := json.Marshal(value)
	return append(text, '\n')
}

// removeDebris deletes what a kill or a failure left half written. A temporary file is its target's name between a
// dot and a number.
func (f *folder) removeDebris() {
	_ = os.RemoveAll(f.path("." + dataset.HeldOutFolder)) // only space is at stake
	_ = os.Remove(f.path(nextFile))
	entries, _ := os.ReadDir(f.dir)
	for _, entry := range entries {
		hidden := strings.TrimRight(entry.Name(), "0123456789")
		target, ok := strings.CutPrefix(hidden, ".")
		if ok && hidden != entry.Name() && (target == nextFile || target == checkpointFile || slices.Contains(laterFiles, target)) {
			_ = os.Remove(f.path(entry.Name()))
		}
	}
}

// explain adds what is left and what to do to an error for lack of space.
func (f *folder) explain(err error) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) && !errors.Is(err, syscall.EFBIG) {
		return err
	}
	f.removeDebris()
	if saved, _ := f.checkpoint(); saved != nil {
		return fmt.Errorf("%w; the run is saved after step %d: make room, and repeat the command to resume", err, saved.Step)
	}
	return fmt.Errorf("%w; make room, and repeat the command", err)
}

func (f *folder) close() error {
	err := f.journal.close()
	if !f.has(checkpointFile) && !f.has(previousFile) { // a run that never began leaves nothing; a folder with other contents stays
		for _, path := range append([]string{f.lock.Path()}, f.made...) {
			_ = os.Remove(path)
		}
	}
	return errors.Join(err, f.lock.Close())
}
