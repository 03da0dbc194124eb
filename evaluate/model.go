package evaluate

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// RunModel computes the frame scores of a run folder's model, or a model file's, on the recordings under [TestSet.Audio].
// It skips a recording that cannot be read: see [System.Incomplete]. If trainedOn has the model's training data, it warns
// of a test set that is part of it.
func (t *TestSet) RunModel(ctx context.Context, path string, trainedOn dataset.Spec, on device.Options) (_ *System, err error) {
	s := newSystem(path)
	if s.model, err = model.Load(path); err != nil {
		return nil, err
	}
	s.PostProcessing = s.model.PostProcessing
	recordings, err := detect.Find(t.Audio)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, r := range recordings {
		files[r.Name] = r.Path
	}
	if files, s.unlisted, err = matchClips(t.Audio, files, t.Events); err != nil {
		return nil, err
	}
	t.warnIfTrainedOn(path, trainedOn)
	clips := inPathOrder(files)
	var sources []detect.Source
	for _, clip := range clips {
		sources = append(sources, detect.File(files[clip]))
	}
	s.scores = map[string]*metrics.Scores{}
	err = detect.Use(s.model, on, t.log, func(detector *detect.Detector) error {
		return detector.ScoreAll(ctx, sources, func(r detect.Result) error {
			if r.Err != nil {
				fmt.Fprintf(t.log, "Skipped %v\n", r.Err)
			} else {
				s.scores[clips[r.Index]] = r.Scores
			}
			return nil
		})
	})
	switch skipped := len(sources) - len(s.scores); {
	case err != nil:
		return nil, err
	case skipped == len(sources):
		return nil, fmt.Errorf("%s has %s of the truth, and none can be read", t.Audio, wording.Count(skipped, "recording"))
	case skipped > 0:
		s.Incomplete = fmt.Errorf("%d of %d recordings cannot be read, so the results are those of the others alone", skipped, len(sources))
	}
	return s, nil
}

func (t *TestSet) warnIfTrainedOn(run string, data dataset.Spec) {
	// The folder of recordings is not enough to go by, since tables may split it between training and testing.
	if !data.TrainsOn(t.Audio) || !output.IsFolder(t.path) && !data.TrainsOn(t.path) {
		return
	}
	advice := ""
	if heldOut := filepath.Join(filepath.Dir(model.Path(run)), dataset.HeldOutFolder); output.IsFolder(heldOut) {
		advice = " What it never heard is in --truth " + heldOut
	}
	fmt.Fprintf(t.log, "Warning: %s was trained on %s, so its scores there are far too high.%s\n", run, t.Audio, advice)
}
