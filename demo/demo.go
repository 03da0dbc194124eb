// Package demo trains and tests a small detector on synthetic sounds. It needs no download and no GPU.
package demo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/synth"
	"github.com/resct/resct-gpu/train"
)

const (
	ClipSeconds     = 5   // the length of each soundscape
	ValidationClips = 100 // how many of them the model is scored on

	examples = 3
)

// Options say where the demo keeps its files, and where it reports.
type Options struct {
	Data, Run, Cache string // folders
	Log              io.Writer
	Progress         func(done, total int) // if set, is called after each soundscape is mixed
}

// A Result is how well the trained model does.
type Result struct {
	Classes    []string
	Validation *train.Scores
	Examples   []Example // the first few validation clips
}

// An Example is a clip's true events and those that the model found.
type Example struct {
	Name            string
	Truth, Detected []metrics.Event
}

// Run makes the data and trains on it. Called again with the same folders, it resumes.
func Run(ctx context.Context, backend graph.Backend, o Options) (*Result, error) {
	if err := makeData(ctx, o); err != nil {
		return nil, err
	}
	c, err := train.Preset(train.PaperPreset)
	if err != nil {
		return nil, err
	}
	// A few hundred steps need a higher learning rate than the paper's, and a teacher that follows faster.
	c.Data, c.Model, c.ClipSeconds = train.Data{Folder: o.Data, Cache: o.Cache}, "efficrnn-tiny", ClipSeconds
	c.Batch, c.Steps = []int{8, 2, 6}, 300
	c.LearningRate, c.WarmUp, c.TeacherDecay, c.Dropout = 0.003, 0.15, 0.95, 0.2
	last, err := train.Run(ctx, c, o.Run, backend, o.Log)
	if err != nil {
		return nil, err
	}
	m, err := model.Load(o.Run)
	if err != nil {
		return nil, err
	}
	result := &Result{Classes: m.Classes, Validation: last.Validation}
	result.Examples, err = detectExamples(ctx, m, backend, o.Data)
	return result, err
}

// makeData creates the run folder last, so that its presence shows that the data is complete.
func makeData(ctx context.Context, o Options) error {
	_, noData := os.Stat(o.Data)
	if _, noRun := os.Stat(o.Run); noData == nil && noRun == nil {
		return nil
	}
	fmt.Fprintln(o.Log, "Synthesising soundscapes")
	options := synth.Options{Seed: 1, Seconds: ClipSeconds, Strong: 300, Weak: 60, Unlabeled: 450, Validation: ValidationClips, Progress: o.Progress}
	if err := synth.Write(ctx, o.Data, synth.Builtin(), options); err != nil {
		return err
	}
	return os.MkdirAll(o.Run, 0o777)
}

func detectExamples(ctx context.Context, m *model.Model, backend graph.Backend, data string) (found []Example, err error) {
	truth, err := labels.ReadEvents(filepath.Join(data, "validation.tsv"))
	if err != nil {
		return nil, err
	}
	detector, err := detect.New(m, backend)
	if err != nil {
		return nil, err
	}
	defer detector.Close()
	names := slices.Sorted(maps.Keys(truth))
	for _, name := range names[:min(examples, len(names))] {
		scores, err := detector.Score(ctx, detect.File(filepath.Join(data, "validation", name)))
		if err != nil {
			return nil, err
		}
		found = append(found, Example{name, truth[name], m.PostProcessing.Events(scores)})
	}
	return found, nil
}
