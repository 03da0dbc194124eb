// Package rundir reads and writes the folder of a training run. Files are replaced whole, so a kill at any moment leaves
// a run that can resume. migrate.go holds all that is known of older formats.
package rundir

import (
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
	"github.com/resct/resct-gpu/internal/tensorboard"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/config"
)

// The files of a run folder, beside the model and TensorBoard's events.
const (
	CheckpointFile = "checkpoint.safetensors"
	PreviousFile   = "checkpoint-previous.safetensors"
	nextFile       = ".checkpoint-next.safetensors"
	ConfigFile     = "config.toml"
	InventoryFile  = "data.json"
	MetricsFile    = "metrics.jsonl"
	UsageFile      = "usage.json"
	VersionsFile   = "versions.jsonl"
	lockFile       = ".lock"
)

// laterFiles are written only after the first checkpoint.
var laterFiles = []string{model.FileName, ConfigFile, InventoryFile, MetricsFile, UsageFile, VersionsFile}

// A Dir is a run folder that this process has locked.
type Dir struct {
	Path string
	Last Record // the newest in the metrics

	made    []string // the folders that did not exist before, innermost first
	lock    *flock.Flock
	metrics *os.File
	events  *tensorboard.Log
}

// Lock creates the folder if need be, and keeps other processes from training in it until it is closed.
func Lock(ctx context.Context, dir string) (*Dir, error) {
	const patience = 3 * time.Second // a killed process takes a moment to release its lock
	d := &Dir{Path: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o666))}
	for parent := filepath.Clean(dir); isAbsent(parent) && parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		d.made = append(d.made, parent)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the run folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch _, err := d.lock.TryLockContext(ctx, patience/100); {
	case errors.Is(err, context.Canceled):
		return nil, context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("another process is training in %s", dir)
	case err != nil:
		return nil, fmt.Errorf("cannot lock the run folder: %w", err)
	}
	return d, nil
}

func (d *Dir) file(name string) string { return filepath.Join(d.Path, name) }

// Has reports whether the folder holds a file.
func (d *Dir) Has(name string) bool { return !isAbsent(d.file(name)) }

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// WriteConfig stores the run's settings.
func (d *Dir) WriteConfig(c config.Config) error {
	text, err := c.TOML()
	if err != nil {
		return err
	}
	return writeFile(d.file(ConfigFile), []byte(text))
}

func writeFile(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}

func writeJSON(path string, value any) error { return writeFile(path, jsonLine(value)) }

// jsonLine ignores errors, since its callers pass plain data with finite numbers.
func jsonLine(value any) []byte {
	text, _ := json.Marshal(value)
	return append(text, '\n')
}

// RemoveLeftovers deletes what a kill or a failure left half written. Temporary files are named .TARGET123.
func (d *Dir) RemoveLeftovers() {
	_ = os.RemoveAll(d.file("." + dataset.HeldOutFolder)) // if this fails, it only wastes space
	_ = os.Remove(d.file(nextFile))
	entries, _ := os.ReadDir(d.Path)
	for _, entry := range entries {
		hidden := strings.TrimRight(entry.Name(), "0123456789")
		target, ok := strings.CutPrefix(hidden, ".")
		if ok && hidden != entry.Name() && (target == nextFile || target == CheckpointFile || slices.Contains(laterFiles, target)) {
			_ = os.Remove(d.file(entry.Name()))
		}
	}
}

// Explain adds to a full disk's error how far the run is saved, and what to do.
func (d *Dir) Explain(err error) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) && !errors.Is(err, syscall.EFBIG) {
		return err
	}
	d.RemoveLeftovers()
	if saved, _ := ReadCheckpoint(d.Path); saved != nil {
		return fmt.Errorf("%w; the run is saved after step %d: make room, and repeat the command to resume", err, saved.Step)
	}
	return fmt.Errorf("%w; make room, and repeat the command", err)
}

// Close releases the folder.
func (d *Dir) Close() (err error) {
	if d.metrics != nil {
		err = d.metrics.Close()
	}
	if d.events != nil {
		err = errors.Join(err, d.events.Close())
	}
	if !d.Has(CheckpointFile) && !d.Has(PreviousFile) { // the run never began; Remove spares folders that hold anything
		for _, path := range append([]string{d.lock.Path()}, d.made...) {
			_ = os.Remove(path)
		}
	}
	return errors.Join(err, d.lock.Close())
}
