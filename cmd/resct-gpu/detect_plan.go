package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/internal/guess"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/labels"
)

// outputs says where a call of detect writes. An empty path is not asked for, or for events, means stdout.
type outputs struct {
	format                   labels.Format
	events, scores, pictures string
	eventsApart              bool // events is a folder, with a file for each recording
	stdout                   io.Writer
}

// chooseLayout goes by the paths rather than by what they hold, so that a script's result has one shape.
func (o *outputs) chooseLayout(paths []string, recordings int) error {
	switch {
	case o.format.Suffix == "":
	case o.events != "":
		o.eventsApart = len(paths) > 1 || output.IsFolder(paths[0]) || output.IsFolder(o.events) || strings.HasSuffix(o.events, "/")
	case recordings > 1:
		return usagef("this format has a file for each recording: name a folder for them with --out")
	}
	return nil
}

// writeEvents gives write the one file of events.
func (o *outputs) writeEvents(write func(io.Writer) error) error {
	if o.events == "" {
		return write(o.stdout)
	}
	return replaceEvents(o.events, write)
}

// replaceEvents marks the file, which could be taken for labels.
func replaceEvents(path string, write func(io.Writer) error) error {
	if output.IsStream(path) {
		return output.Write(path, write)
	}
	return output.Write(path, func(out io.Writer) error { return guess.Write(output.FollowLinks(path), out, write) })
}

// mayHoldLabels holds for a file that a person made or corrected. An empty label file says that nothing is heard.
func (o *outputs) mayHoldLabels(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !output.IsStream(path) && (info.Size() > 0 || o.format.Suffix != "") && !guess.Is(output.FollowLinks(path))
}

// A task is a recording, and the files that are written for it alone. Those not asked for are empty.
type task struct {
	detect.Recording
	events, scores, picture string
}

// plan refuses, before any work, to write over a recording, or over labels.
func (o *outputs) plan(recordings []detect.Recording) ([]task, error) {
	existing, _ := os.Stat(o.events)
	tasks := make([]task, len(recordings))
	for i, stem := range stems(recordings) {
		in := func(folder, suffix string) string {
			if folder == "" {
				return ""
			}
			return filepath.Join(folder, stem+suffix)
		}
		t := task{Recording: recordings[i], scores: in(o.scores, ".tsv"), picture: in(o.pictures, ".events.png")}
		if o.eventsApart {
			t.events = in(o.events, o.format.Suffix)
		}
		if existing != nil {
			if info, err := os.Stat(t.Path); err == nil && os.SameFile(info, existing) {
				return nil, usagef("--out %s is one of the recordings, which the events would replace", o.events)
			}
		}
		if t.scores != "" && (holdsOtherThanScores(t.scores) || filepath.Clean(o.events) == t.scores) {
			return nil, usagef("--scores would replace %s, which is no table of scores: choose another folder", t.scores)
		}
		tasks[i] = t
	}
	if o.mayHoldLabels(o.events) {
		return nil, usagef("--out %s is not as detect wrote it, and may hold labels: remove it, or choose another name", o.events)
	}
	return tasks, nil
}

// stems drops each extension, as sed_scores_eval expects, unless two recordings would then share a name.
func stems(recordings []detect.Recording) []string {
	claims := map[string]int{}
	for _, r := range recordings {
		claims[strings.ToLower(withoutExtension(r.Name))]++
		claims[strings.ToLower(r.Name)]++
	}
	names := make([]string, len(recordings))
	for i, r := range recordings {
		if names[i] = withoutExtension(r.Name); claims[strings.ToLower(names[i])] > 1 {
			names[i] = r.Name
		}
	}
	return names
}

func holdsOtherThanScores(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0 && !labels.HoldsScores(path)
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

func makeFolderFor(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }
