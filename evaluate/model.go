package evaluate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// A Model is a trained model, with the recordings of a test set that it is to run on.
type Model struct {
	set          *TestSet
	system       *System
	clips, paths []string
}

// LoadModel takes a run folder or a model file, and finds the test set's recordings under [TestSet.Audio].
func (t *TestSet) LoadModel(path string) (_ *Model, err error) {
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
	clips, paths, err := s.chooseFiles(t.Audio, files, t.Events)
	return &Model{t, s, clips, paths}, err
}

// WarnIfTrainedOn takes the model's training data, and warns if the test set is part of it.
func (m *Model) WarnIfTrainedOn(data dataset.Spec) {
	t, run := m.set, m.system.path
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

// Run computes the frame scores. It skips a recording that cannot be read: see [System.Incomplete].
func (m *Model) Run(ctx context.Context, backend graph.Backend) (*System, error) {
	s := m.system
	detector, err := detect.New(s.model, backend)
	if err != nil {
		return nil, err
	}
	var sources []detect.Source
	for _, path := range m.paths {
		sources = append(sources, detect.File(path))
	}
	s.scores = map[string]*metrics.Scores{}
	err = detector.ScoreAll(ctx, sources, func(r detect.Result) error {
		if r.Err != nil {
			fmt.Fprintf(m.set.log, "Skipped %v\n", r.Err)
		} else {
			s.scores[m.clips[r.Index]], s.covered[m.clips[r.Index]] = r.Scores, true
		}
		return nil
	})
	if err = errors.Join(err, detector.Close()); err != nil {
		return nil, err
	}
	if skipped := len(sources) - len(s.scores); skipped == len(sources) {
		return nil, fmt.Errorf("%s has %s of the truth, and none can be read", m.set.Audio, wording.Count(skipped, "recording"))
	} else if skipped > 0 {
		s.Incomplete = fmt.Errorf("%d of %d recordings cannot be read, so the results are those of the others alone", skipped, len(sources))
	}
	return s, nil
}
