package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

// A Truth is a folder's events, to score against.
type Truth struct {
	metrics.Truth        // by path within Audio, including recordings that are missing
	Audio         string // the folder of recordings
	// IsValidation says that the events come from a data set's validation part, which is not trained on.
	IsValidation bool
	Warnings     []string
}

// ReadTruth takes the validation part of a data folder or, if it has none, its frame-labelled recordings.
func ReadTruth(ctx context.Context, dir string) (*Truth, error) {
	spec, err := Discover(dir)
	if err != nil {
		return nil, err
	}
	source := cmp.Or(spec.Validation, spec.Strong, spec.Synthetic)
	t := &Truth{Audio: source.Audio, IsValidation: spec.Validation != Source{}}
	if source.Table != "" {
		t.Truth, err = labels.ReadTruth(source.Table)
		return t, err
	}
	only := Spec{Strong: source}
	only.found[strong] = plainFolder
	s := newSurvey(only)
	var labelled []*file
	for _, p := range s.parts {
		labelled = slices.DeleteFunc(slices.Concat(p.files, p.absent), func(f *file) bool { return f.kind != strong })
	}
	if err := s.trimSequenceEvents(ctx, labelled); err != nil {
		return nil, err
	}
	s.findings = slices.DeleteFunc(s.findings, func(f Finding) bool { return f.Category == missing }) // scoring reports them
	if err := s.fatalError(); err != nil {
		return nil, err
	}
	if len(labelled) == 0 {
		return nil, s.errorWithWarnings(fmt.Sprintf("%s has no labels with times: put a label file beside each recording (yard.txt for yard.wav)", dir))
	}
	for _, f := range labelled {
		t.Add(f.name)
		for _, l := range f.labels {
			t.Add(f.name, l.value.Mark(l.Event))
		}
	}
	t.Warnings = s.warnings()
	return t, nil
}

// trimSequenceEvents ends the events of a Raven sequence at the end of their own recording, which it must decode.
func (s *survey) trimSequenceEvents(ctx context.Context, files []*file) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return f.path == "" || !slices.ContainsFunc(f.labels, func(l label) bool { return l.mayRunOn })
	})
	_, err := measureAll(ctx, files, 0, nil)
	for _, f := range files {
		if f.failure == nil {
			s.checkTimes(f)
		}
	}
	return err
}
