package report

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/model"
)

// FileName is the name of the report in a run folder.
const FileName = "report.html"

// Check refuses folders that do not exist, and an out that is a file but no report.
func Check(out string, dirs []string) error {
	for _, dir := range dirs {
		if !output.IsFolder(dir) {
			return fmt.Errorf("%s is not a run folder", dir)
		}
	}
	if _, err := readStamp(out); err != nil {
		return fmt.Errorf("%w: choose another --out", err)
	}
	return nil
}

// Save writes the page to a file. It tells log what the page lacks, and whether it holds audio.
func (r *Report) Save(path string, log io.Writer) error {
	for _, warning := range r.Warnings {
		fmt.Fprintln(log, "Warning:", warning)
	}
	err := output.WriteFile(path, r.HTML)
	if err == nil && r.AudioClips > 0 {
		fmt.Fprintf(log, "The report holds the audio of %s; report --no-audio leaves it out.\n", wording.Count(r.AudioClips, "validation clip"))
	}
	return err
}

// Update makes the report in a run's folder, unless it is up to date, and returns its path. If the old report has no
// audio, the new one has none. Even a panic is returned as an error, so that it cannot fail the training before it.
func Update(ctx context.Context, dir string, backend graph.Backend, options Options, log io.Writer) (path string, err error) {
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
	r, err := Make(ctx, []string{dir}, backend, options)
	if err != nil {
		return path, err
	}
	return path, r.Save(path, log)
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
