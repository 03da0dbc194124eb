package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/picture/plot"
)

// FileName is the name of the report in a run folder.
const FileName = "report.html"

// Write scores the models of the run folders on the device, and writes their page to out. It replaces only an
// unedited report on the same runs.
func Write(ctx context.Context, out string, dirs []string, on device.Options, options Options) error {
	if most := len(plot.Colours); len(dirs) == 0 || len(dirs) > most { // each run needs a colour
		return usage.Errorf("a report tells at most %d runs apart, not %d; sweep makes tables of more", most, len(dirs))
	}
	for _, dir := range dirs {
		if !output.IsFolder(dir) {
			return fmt.Errorf("%s is not a run folder", dir)
		}
	}
	options.Log = cmp.Or(options.Log, io.Discard)
	options.settleAudio(out, dirs...)
	target := options.target(out, dirs...)
	if err := target.Check(); err != nil {
		return err
	}
	return device.Use(on, options.Log, func(backend graph.Backend) error {
		p, err := makePage(ctx, dirs, backend, options)
		if err != nil {
			return err
		}
		return p.save(target)
	})
}

// Update makes the report in a run's folder, unless it is up to date, and returns its path. Even a panic is returned
// as an error, so that it cannot fail the training before it.
func Update(ctx context.Context, dir string, backend graph.Backend, options Options) (path string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	path = filepath.Join(dir, FileName)
	options.Log = cmp.Or(options.Log, io.Discard)
	if options.settleAudio(path, dir); readStamp(path) == (stamp{modelDigest(dir), options.NoAudio}) {
		return path, nil
	}
	target := options.target(path, dir)
	if err := target.Check(); err != nil {
		return path, err
	}
	options.Log = io.Discard // training has given the data's warnings already
	p, err := makePage(ctx, []string{dir}, backend, options)
	if err != nil {
		return path, err
	}
	return path, p.save(target)
}

// settleAudio leaves the audio out if that was chosen for any of the runs, or for the page that is replaced.
func (o *Options) settleAudio(out string, dirs ...string) {
	o.NoAudio = o.NoAudio || !o.Audio && (readStamp(out).NoAudio || slices.ContainsFunc(dirs, keepsAudioOut))
}

func (o *Options) target(out string, dirs ...string) output.Target {
	return output.Target{
		Path: out, Overwrite: o.Overwrite, Log: o.Log,
		Starts: pageStart, Seal: output.Comment, Job: output.JobOf(out, dirs...),
	}
}

// A stamp at the top of a page says what it was made from.
type stamp struct {
	Model   string // the modelDigest of its only run; empty if it has several, or lacked the data
	NoAudio bool
}

const pageStart = "<!doctype html>\n" + `<html lang="en" data-resct-gpu-report="`

var stampPattern = regexp.MustCompile(`^` + pageStart + `(\w*)" data-no-audio="(true|false)">`)

// readStamp returns the stamp of the report at path, or an empty one if there is no report.
func readStamp(path string) stamp {
	if output.IsStream(path) {
		return stamp{}
	}
	file, err := os.Open(path)
	if err != nil {
		return stamp{}
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 200)) // what cannot be read is not known to be a report
	if match := stampPattern.FindSubmatch(head); match != nil {
		return stamp{string(match[1]), string(match[2]) == "true"}
	}
	return stamp{}
}

// modelDigest changes with a run's model, and is empty if there is none.
func modelDigest(dir string) string {
	file, err := os.ReadFile(model.Path(dir))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(file))
}
