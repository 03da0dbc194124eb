package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture/plot"
)

// FileName is the name of the report in a run folder.
const FileName = "report.html"

// Write scores the models of the run folders on the device, and writes their page to out. It replaces no file but a report.
func Write(ctx context.Context, out string, dirs []string, on device.Options, options Options) error {
	if most := len(plot.Colours); len(dirs) == 0 || len(dirs) > most { // each run needs a colour
		return usage.Errorf("a report tells at most %d runs apart, not %d; sweep makes tables of more", most, len(dirs))
	}
	for _, dir := range dirs {
		if !output.IsFolder(dir) {
			return fmt.Errorf("%s is not a run folder", dir)
		}
	}
	if _, err := readStamp(out); err != nil {
		return fmt.Errorf("%w: choose another --out", err)
	}
	options.Log = cmp.Or(options.Log, io.Discard)
	return device.Use(on, options.Log, func(backend graph.Backend) error {
		p, err := makePage(ctx, dirs, backend, options)
		if err != nil {
			return err
		}
		return p.save(out, options.Log)
	})
}

// Update makes the report in a run's folder, unless it is up to date, and returns its path. If the old report has no
// audio, the new one has none. Even a panic is returned as an error, so that it cannot fail the training before it.
func Update(ctx context.Context, dir string, backend graph.Backend, options Options) (path string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	path = filepath.Join(dir, FileName)
	old, err := readStamp(path)
	options.NoAudio = options.NoAudio || old.NoAudio
	if err != nil || old == (stamp{modelDigest(dir), options.NoAudio}) {
		return path, err
	}
	log := cmp.Or(options.Log, io.Discard)
	options.Log = io.Discard // training has given the data's warnings already
	p, err := makePage(ctx, []string{dir}, backend, options)
	if err != nil {
		return path, err
	}
	return path, p.save(path, log)
}

// A stamp at the top of a page says what it was made from.
type stamp struct {
	Model   string // the modelDigest of its only run; empty if it has several, or lacked the data
	NoAudio bool
}

var stampPattern = regexp.MustCompile(`^<!doctype html>\n<html lang="en" data-resct-gpu-report="(\w*)" data-no-audio="(true|false)">`)

// readStamp returns the stamp of the report at path, or an empty one if there is no file. Any other file there is an error.
func readStamp(path string) (stamp, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return stamp{}, nil
	} else if err != nil {
		return stamp{}, err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return stamp{}, err
		}
		defer file.Close()
		head, _ := io.ReadAll(io.LimitReader(file, 200)) // what cannot be read is not known to be a report
		if match := stampPattern.FindSubmatch(head); match != nil {
			return stamp{string(match[1]), string(match[2]) == "true"}, nil
		}
	}
	return stamp{}, fmt.Errorf("%s is not a report, and is left as it is", path)
}

// modelDigest changes with a run's model, and is empty if there is none.
func modelDigest(dir string) string {
	file, err := os.ReadFile(model.Path(dir))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(file))
}
