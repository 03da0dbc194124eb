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
	Events metrics.Events // by path within Audio; also of recordings that are absent
	Audio  string
	// IsValidation says that they are those of a data set's validation part, and so not trained on.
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
	t := &Truth{Events: metrics.Events{}, Audio: source.Audio, IsValidation: spec.Validation != Source{}}
	if source.Table != "" {
		t.Events, err = labels.ReadEvents(source.Table)
		return t, err
	}
	only := Spec{Strong: source}
	only.found[strong] = plain
	s := newSurvey(only)
	var labelled []*file
	for _, p := range s.parts {
		labelled = slices.DeleteFunc(slices.Concat(p.files, p.absent), func(f *file) bool { return f.kind != strong })
	}
	if err := s.endSequences(ctx, labelled); err != nil {
		return nil, err
	}
	s.findings = slices.DeleteFunc(s.findings, func(f Finding) bool { return f.Concern == missing }) // scoring reports them
	if err := s.refusal(); err != nil {
		return nil, err
	}
	if len(labelled) == 0 {
		return nil, s.explain(fmt.Sprintf("%s has no labels with times: put a label file beside each recording (yard.txt for yard.wav)", dir))
	}
	for _, f := range labelled {
		t.Events[f.name] = nil
		for _, l := range f.labels {
			t.Events[f.name] = append(t.Events[f.name], l.Event)
		}
	}
	t.Warnings = s.warnings()
	return t, nil
}

// endSequences cuts the events that run on into another recording, for which it must measure their own.
func (s *survey) endSequences(ctx context.Context, files []*file) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return f.path == "" || !slices.ContainsFunc(f.labels, func(l label) bool { return l.mayRunOn })
	})
	measured, err := measureAll(ctx, pathsOf(files), 0, nil)
	for i, f := range files {
		f.take(measured[i])
		if f.failure == nil {
			s.checkTimes(f)
		}
	}
	return err
}
