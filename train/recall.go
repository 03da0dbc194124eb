package train

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/resct/resct-gpu/fingerprint"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/rundir"
)

// Recall returns what the model that was loaded from path has learnt from, or nil if that is not known. A model of an
// earlier release does not say, so it takes what the run folder has: checksums of the files, the data itself if that is
// still there, and the model that the run started from.
func Recall(ctx context.Context, path string, m *model.Model, log io.Writer) *fingerprint.Memory {
	if m == nil {
		return nil
	} else if m.Learnt != nil {
		return m.Learnt
	}
	dir, ok := rundir.Holding(path)
	run, err := Inspect(dir)
	if !ok || err != nil {
		fmt.Fprintf(log, "Note: %s does not say what it was trained on, so leaks from that cannot be found.\n", path)
		return nil
	}
	initPath, init := run.Init()
	learnt := Recall(ctx, initPath, init, log).With(rundir.TrainedChecksums(dir))
	set, err := run.LoadData(ctx, io.Discard)
	if err != nil {
		fmt.Fprintf(log, "Note: the data of %s has moved or changed, so only unchanged copies of its files can be found.\n", path)
		return learnt
	}
	defer set.Close()
	return learnt.With(slices.Concat(set.LabelledPrints, set.UnlabeledPrints))
}
