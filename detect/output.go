package detect

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/internal/guess"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/labels"
)

// Options say what a job writes, and where. Files that are not named are not written.
type Options struct {
	Format labels.Format // of the events; TSV unless set
	// Events is a file or, for a format with a file for each recording, may be a folder. If it is empty, the events
	// go to Stdout.
	Events   string
	Scores   string    // a folder for each recording's frame scores
	Pictures string    // a folder for each recording's spectrogram with its events
	Stdout   io.Writer // os.Stdout unless set
	Log      io.Writer // for the device, progress and skipped recordings; may be nil

	// Shard and Shards make an [Archive] job one of several that share the recordings and the output. Shard counts from 0.
	Shard, Shards int
	// Device is where to compute. An archive resumes only work that was done with the same.
	Device device.Options

	labelFolder bool // Events is a folder
}

func (o Options) withDefaults() Options {
	if o.Format.Name == "" {
		o.Format = labels.TSV
	}
	o.Stdout, o.Log, o.Shards = cmp.Or(o.Stdout, io.Writer(os.Stdout)), cmp.Or(o.Log, io.Discard), max(o.Shards, 1)
	return o
}

// ChooseFormat returns the format with the name or, with no name, the one that the extension of out stands for.
func ChooseFormat(name, out string) (labels.Format, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out), "."))
	if audio.HasExtension(out) || extension == "safetensors" {
		return labels.Format{}, usage.Errorf("--out %s names a recording or a model, which the events would replace", out)
	}
	if format, ok := labels.FormatNamed(extension); ok && name == "" {
		return format, nil
	}
	if format, ok := labels.FormatNamed(cmp.Or(name, "tsv")); ok {
		return format, nil
	}
	return labels.Format{}, usage.Errorf("--format is %s, not %q", labels.FormatNames(), name)
}

// writeEvents gives write the one file of events.
func (o *Options) writeEvents(write func(io.Writer) error) error {
	if o.Events == "" {
		return write(o.Stdout)
	}
	return replaceEvents(o.Events, write)
}

// replaceEvents also marks the file as detections, so that it is not mistaken for labels.
func replaceEvents(path string, write func(io.Writer) error) error {
	if output.IsStream(path) {
		return output.Write(path, write)
	}
	return output.Write(path, func(out io.Writer) error { return guess.Write(output.FollowLinks(path), out, write) })
}

// mayHoldLabels reports whether a person made or corrected the file. An empty label file counts, as it says that the
// recording has no events.
func (o *Options) mayHoldLabels(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !output.IsStream(path) && (info.Size() > 0 || o.Format.Suffix != "") && !guess.Is(output.FollowLinks(path))
}

// A task is a recording, with the paths of the files that are written for it alone. A path is empty if it is not wanted.
type task struct {
	Recording
	eventsPath, scoresPath, picturePath string
}

// plan names each recording's files. It refuses, before any work is done, to write over a recording or over labels.
func (o *Options) plan(recordings []Recording) ([]task, error) {
	existing, _ := os.Stat(o.Events)
	tasks := make([]task, len(recordings))
	for i, stem := range stems(recordings) {
		in := func(folder, suffix string) string {
			if folder == "" {
				return ""
			}
			return filepath.Join(folder, stem+suffix)
		}
		t := task{Recording: recordings[i], scoresPath: in(o.Scores, ".tsv"), picturePath: in(o.Pictures, ".events.png")}
		if o.labelFolder {
			t.eventsPath = in(o.Events, o.Format.Suffix)
		}
		if existing != nil {
			if info, err := os.Stat(t.Path); err == nil && os.SameFile(info, existing) {
				return nil, usage.Errorf("--out %s is one of the recordings, which the events would replace", o.Events)
			}
		}
		if t.scoresPath != "" && (holdsOtherThanScores(t.scoresPath) || filepath.Clean(o.Events) == t.scoresPath) {
			return nil, usage.Errorf("--scores would replace %s, which is no table of scores: choose another folder", t.scoresPath)
		}
		tasks[i] = t
	}
	if o.mayHoldLabels(o.Events) {
		return nil, usage.Errorf("--out %s is not as detect wrote it, and may hold labels: remove it, or choose another name", o.Events)
	}
	return tasks, nil
}

// stems drops each extension, as sed_scores_eval expects, unless two recordings would then share a name.
func stems(recordings []Recording) []string {
	withoutExtension := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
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

func makeFolderFor(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }
