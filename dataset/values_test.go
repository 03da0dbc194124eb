package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

const valueHeader = eventHeader + "\tvalue"

func describeClips(clips []Clip) (lines []string) {
	for _, clip := range clips {
		lines = append(lines, fmt.Sprint(clip.Name, " ", clip.Start, clip.Tags, clip.Events, clip.Marks))
	}
	return lines
}

func TestClipsKeepFractionsAndWhatIsUnknown(t *testing.T) {
	f := newFolder(t)
	f.audio("strong/a.wav", noise(4*testRate))
	f.audio("strong/short.wav", noise(testRate/2+1))
	f.text("strong.tsv", valueHeader,
		"a.wav\t0.1\t0.3\tcat\t0.25", "a.wav\t0.2\t0.9\tdog\t0", "a.wav\t0.5\t0.6\tdog\t?",
		"a.wav\t1.5\t4\t\t?", "a.wav\t1.6\t1.7\tdog\t1", "a.wav\t3\t3.5\tcat\t0", "short.wav\t0\t0.5\t\t?")
	set := f.load()
	want := []string{
		"a.wav 0 [] [] [{{0 100 300} 0.25} {{1 500 600} -1}]",
		"a.wav 1000 [1] [{1 600 700}] [{{0 500 1000} -1} {{1 500 600} -1} {{1 700 1000} -1}]",
		"a.wav 3000 [] [] [{{0 500 1000} -1} {{1 0 1000} -1}]",
	}
	if got := describeClips(set.Strong); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := describeClips(set.Unlabeled), []string{"a.wav 2000 [] [] []", "short.wav 0 [] [] []"}; !slices.Equal(got, want) {
		t.Errorf("the unlabelled clips are %q, want %q", got, want)
	}
}

func TestClipLabelsKeepTheirValues(t *testing.T) {
	f := newFolder(t)
	for i, name := range []string{"a", "b", "c"} {
		f.audio("data/"+name+".wav", noise(testRate+i))
	}
	f.audio("data/long.wav", noise(3*testRate))
	f.text("data/labels.tsv", valueHeader, "a.wav\t\t\tcat\t0.5", "a.wav\t\t\tdog\t0", "b.wav\t\t\t\t?",
		"c.wav\t\t\t\t?", "c.wav\t\t\tcat\t0", "long.wav\t\t\tdog\t1", "long.wav\t\t\tcat\t?")
	f.dir = filepath.Join(f.dir, "data")
	set := f.load()
	want := []string{"a.wav 0 [] [] [{{0 0 1000} 0.5}]", "c.wav 0 [] [] [{{1 0 1000} -1}]", "long.wav 0 [1] [] [{{0 0 1000} -1}]"}
	if got := describeClips(set.Weak); !slices.Equal(got, want) || len(set.Unlabeled) != 4 {
		t.Errorf("got %q and %d unlabelled clips, want %q and 4", got, len(set.Unlabeled), want)
	}
}

func TestTheFingerprintFollowsValues(t *testing.T) {
	f, seen := newSmallSet(t), map[string]bool{}
	plain := f.load().Fingerprint
	for _, value := range []string{"1", "0", "0.5", "0.6", "?"} {
		f.text("strong.tsv", valueHeader, "s.wav\t0.1\t0.2\tdog\t"+value)
		got := f.load().Fingerprint
		if seen[got] || (got == plain) != (value == "1") {
			t.Errorf("the value %s gives the fingerprint %s", value, got)
		}
		seen[got] = true
	}
}

func TestHeldOutAudioIsKnownAndKeepsItsValues(t *testing.T) {
	f, rows := newFolder(t), []string{valueHeader}
	for i := range 40 {
		name := fmt.Sprintf("%d.wav", i)
		f.audio("strong/"+name, noise(testRate+i))
		if i < 10 {
			rows = append(rows, name+"\t0.125\t0.25\tdog\t0.75", name+"\t0.25\t0.5\tcat\t0.25", name+"\t0.5\t0.75\t\t?")
		} else {
			rows = append(rows, fmt.Sprintf("%s\t0\t%g\t\t?", name, float64(testRate+i)/testRate))
		}
	}
	f.text("strong.tsv", rows...)
	f.options.HoldOut = 0.15
	v, run := f.load().Validation, t.TempDir()
	root, err := os.OpenRoot(run)
	f.check(err)
	defer root.Close()
	f.check(v.KeepHeldOut(root))
	kept, err := ReadTruth(t.Context(), filepath.Join(run, HeldOutFolder), Rules{})
	f.check(err)
	if len(v.Recordings) != 2 || len(v.Marks[v.Recordings[0].Name]) != 3 || !reflect.DeepEqual(kept.Marks, v.Marks) {
		t.Errorf("held out %v, and read back %v", v.Marks, kept.Marks)
	}
}
