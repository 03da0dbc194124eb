// Package evaluate scores models and other systems' output against labelled clips, and tunes their post-processing. It
// reads the files and matches their clips by name. The figures are those of package metrics.
package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

// A TestSet is the labelled clips that systems are scored on.
type TestSet struct {
	metrics.Truth
	// Audio is the folder of the recordings, which only a model needs. It is already set if the truth is a folder.
	Audio string
	// OnlyListed leaves out the clips that tables of detections never name. Otherwise they count as silent.
	OnlyListed bool

	path string
	log  io.Writer
}

// ReadTruth reads a table of events, or a folder of recordings with label files. All warnings about the test set and
// its systems go to log, which may be nil.
func ReadTruth(ctx context.Context, path string, log io.Writer) (_ *TestSet, err error) {
	t := &TestSet{path: path, log: cmp.Or(log, io.Discard)}
	if output.IsFolder(path) {
		err = t.readFolder(ctx)
	} else {
		err = t.readTable()
	}
	if err == nil && len(t.Events) == 0 {
		err = fmt.Errorf("%s has a header but no rows", path)
	}
	return t, err
}

func (t *TestSet) readTable() (err error) {
	if t.Truth, err = labels.ReadTruth(t.path); err != nil {
		if file, _ := labels.Read(t.path); file.IsRaven || len(file.Rows) > 0 && file.Rows[0].File == "" {
			return usage.Errorf("%s is a label file: give the folder that holds it as --truth", t.path)
		}
	}
	return err
}

func (t *TestSet) readFolder(ctx context.Context) error {
	truth, err := dataset.ReadTruth(ctx, t.path)
	if err != nil {
		return err
	}
	if truth.IsValidation {
		fmt.Fprintf(t.log, "The truth is the validation part, %s.\n", truth.Audio)
	}
	for _, warning := range truth.Warnings {
		fmt.Fprintf(t.log, "Warning: %s\n", warning)
	}
	t.Truth, t.Audio = truth.Truth, truth.Audio
	return nil
}

// ReadDurations takes the clips' lengths from a table. Without one, a clip ends with its last frame.
func (t *TestSet) ReadDurations(path string) error {
	durations, err := labels.ReadDurations(path)
	if err != nil {
		return err
	}
	durations, unlisted, err := matchClips(path, durations, t.Events)
	if len(unlisted) > 0 {
		fmt.Fprintf(t.log, "Warning: %s: clips that are not in the truth, whose time does not count: %d (first %q). "+
			"A row with only a file name puts a clip without events into the truth.\n", path, len(unlisted), unlisted[0])
	}
	t.Durations = durations
	return err
}
