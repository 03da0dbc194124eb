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
	"strings"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/synth"
	"github.com/resct/resct-gpu/train"
)

const (
	clipSeconds     = 5   // the length of each soundscape
	validationClips = 100 // how many of them the model is scored on
	examples        = 3   // how many of those are drawn
	timelineWidth   = 50
)

// Options say where the demo keeps its files, and where it reports.
type Options struct {
	Data, Run, Cache string                // folders
	Out, Log         io.Writer             // for the results, and for progress
	Progress         func(done, total int) // if set, is called after each soundscape is mixed
}

// Run makes the data and trains on it, and prints a few clips and the scores. Called again with the same folders, it resumes.
func Run(ctx context.Context, backend graph.Backend, o Options) error {
	if err := makeData(ctx, o); err != nil {
		return err
	}
	c, err := train.Preset(train.PaperPreset)
	if err != nil {
		return err
	}
	// A few hundred steps need a higher learning rate than the paper's, and a teacher that follows faster.
	c.Data, c.Model, c.ClipSeconds = train.Data{Folder: o.Data, Cache: o.Cache}, "efficrnn-tiny", clipSeconds
	c.Batch, c.Steps = []int{8, 2, 6}, 300
	c.LearningRate, c.WarmUp, c.TeacherDecay, c.Dropout = 0.003, 0.15, 0.95, 0.2
	last, err := train.Run(ctx, c, o.Run, backend, o.Log)
	if err != nil {
		return err
	}
	if err := printExamples(ctx, backend, o); err != nil {
		return err
	}
	_, err = fmt.Fprintf(o.Out, "\nOn %d held-out clips: %s\n", validationClips, last.Validation)
	return err
}

// makeData creates the run folder last, so that its presence shows that the data is complete.
func makeData(ctx context.Context, o Options) error {
	_, noData := os.Stat(o.Data)
	if _, noRun := os.Stat(o.Run); noData == nil && noRun == nil {
		return nil
	}
	fmt.Fprintln(o.Log, "Synthesising soundscapes")
	options := synth.Options{Seed: 1, Seconds: clipSeconds, Strong: 300, Weak: 60, Unlabeled: 450, Validation: validationClips, Progress: o.Progress}
	if err := synth.Write(ctx, o.Data, synth.Builtin(), options); err != nil {
		return err
	}
	return os.MkdirAll(o.Run, 0o777)
}

// printExamples draws the true and the detected events of the first validation clips.
func printExamples(ctx context.Context, backend graph.Backend, o Options) error {
	m, err := model.Load(o.Run)
	if err != nil {
		return err
	}
	truth, err := labels.ReadEvents(filepath.Join(o.Data, "validation.tsv"))
	if err != nil {
		return err
	}
	detector, err := detect.New(m, backend)
	if err != nil {
		return err
	}
	defer detector.Close()
	names := slices.Sorted(maps.Keys(truth))
	for _, name := range names[:min(examples, len(names))] {
		scores, err := detector.Score(ctx, detect.File(filepath.Join(o.Data, "validation", name)))
		if err != nil {
			return err
		}
		fmt.Fprintf(o.Out, "\n%-20s 0 s%*d s\n", name, timelineWidth-3, clipSeconds)
		events := m.PostProcessing.Events(scores)
		for _, class := range m.Classes {
			if wanted, detected := timeline(truth[name], class), timeline(events, class); strings.Contains(wanted+detected, "#") {
				fmt.Fprintf(o.Out, "  %-9s %-8s |%s|\n  %-9s %-8s |%s|\n", class, "truth", wanted, "", "detected", detected)
			}
		}
	}
	return nil
}

// timeline draws the events of one class in a demo clip.
func timeline(events []metrics.Event, class string) string {
	line := []byte(strings.Repeat(" ", timelineWidth))
	for i := range line {
		seconds := (float64(i) + 0.5) * clipSeconds / timelineWidth
		if slices.ContainsFunc(events, func(e metrics.Event) bool { return e.Label == class && e.Onset <= seconds && seconds < e.Offset }) {
			line[i] = '#'
		}
	}
	return string(line)
}
