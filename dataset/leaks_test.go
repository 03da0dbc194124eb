package dataset

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/fingerprint"
)

// take is the recording of a number, at a gain.
func take(number int, gain float32) []float32 {
	samples := noise(4*testRate + number)[:4*testRate]
	for i := range samples {
		samples[i] *= gain
	}
	return samples
}

func (f *folder) labelled(name string, samples []float32) {
	f.audio(name+".wav", samples)
	f.text(name+".txt", "0.5\t1\towl")
}

func tenTakes(t *testing.T) *folder {
	f := newFolder(t)
	f.options.HoldOut = 0.1
	for i := range 10 {
		f.labelled(fmt.Sprint(i), take(i, 1))
	}
	return f
}

func scoredNames(set *Set) (names []string) {
	for _, r := range set.Validation.Recordings {
		names = append(names, r.Name)
	}
	return names
}

func learntFrom(set *Set) *fingerprint.Memory {
	return new(fingerprint.Memory).With(slices.Concat(set.LabelledPrints, set.UnlabeledPrints))
}

func TestARecordingWithACopyIsNotHeldOut(t *testing.T) {
	f := tenTakes(t)
	usual := scoredNames(f.load())
	f.audio("unlabeled/quiet piece.wav", take(int(usual[0][0]-'0'), 0.3)[500:])
	set := f.load()
	if got := scoredNames(set); len(got) != 1 || got[0] == usual[0] || set.Leaks.Remaining != 0 || len(set.Strong) != 9*4 {
		t.Fatalf("%v is held out, and without the copy %v: %+v", got, usual, set.Leaks)
	}
	f.options.Leaks = &set.Leaks
	if f.load().Fingerprint != set.Fingerprint {
		t.Error("the stored outcome gives another split")
	}
	f.options.Leaks, f.options.KeepLeaks = nil, true
	if kept := f.load(); !slices.Equal(scoredNames(kept), usual) || kept.Leaks.Remaining != 1 || strings.Contains(fmt.Sprint(kept.Notes), "never") {
		t.Errorf("an earlier run now holds out %v: %+v, %v", scoredNames(kept), kept.Leaks, kept.Notes)
	}
}

func TestCopiesLeaveTrainingIfAllRecordingsHaveOne(t *testing.T) {
	f := tenTakes(t)
	for i := range 10 {
		f.audio(fmt.Sprintf("unlabeled/%d.wav", i), take(i, 0.3))
	}
	set := f.load()
	held := scoredNames(set)
	if len(held) != 1 || set.Leaks.Remaining != 0 || len(set.Unlabeled) != 9*4 || slices.ContainsFunc(set.Unlabeled, func(c Clip) bool { return c.Name == held[0] }) {
		t.Errorf("%v is held out beside %d unlabelled clips: %+v", held, len(set.Unlabeled), set.Leaks)
	}
}

func TestLeakedValidationRecordingsAreNotScored(t *testing.T) {
	f := tenTakes(t)
	f.labelled("validation/copy", take(3, 0.5))
	f.labelled("validation/new", take(20, 1))
	set := f.load()
	if got := scoredNames(set); !slices.Equal(got, []string{"new.wav"}) || set.Leaks.Remaining != 0 || len(set.Strong) != 10*4 {
		t.Errorf("%v is scored: %+v", got, set.Leaks)
	}
	report, err := Check(t.Context(), []string{f.dir}, Rules{}, nil)
	f.check(err)
	wantAll(t, fmt.Sprint(set.Warnings), "copy.wav: this validation recording is the same audio as", "3.wav")
	wantAll(t, fmt.Sprint(report.Findings), "copy.wav: this validation recording is the same audio as", "3.wav")
}

func TestWhatAnEarlierModelLearntIsNotHeldOut(t *testing.T) {
	f := tenTakes(t)
	first := f.load()
	again := newFolder(t)
	again.options.HoldOut, again.options.Learnt = 0.1, learntFrom(first)
	for i := range 10 {
		again.labelled(fmt.Sprint("renamed ", i), take(i, 0.7))
	}
	if set := again.load(); !slices.Equal(scoredNames(set), []string{"renamed " + scoredNames(first)[0]}) || set.Leaks.Remaining != 0 {
		t.Errorf("%v is held out after %v: %+v", scoredNames(set), scoredNames(first), set.Leaks)
	}
	f.options.HoldOut = 0
	again.options.Learnt = learntFrom(f.load())
	if set := again.load(); len(scoredNames(set)) != 1 || set.Leaks.Remaining != 1 {
		t.Errorf("with all learnt, %v is held out: %+v", scoredNames(set), set.Leaks)
	}
}

func TestHeldOutStretchesAreNotRemembered(t *testing.T) {
	f := newFolder(t)
	f.options.HoldOut, f.options.ClipSamples = 0.1, 10*testRate
	f.audio("night.wav", noise(200*testRate))
	var events []string
	for second := 1; second < 200; second += 10 {
		events = append(events, fmt.Sprintf("%d\t%d\towl", second, second+1))
	}
	f.text("night.txt", events...)
	first := f.load()
	f.options.Learnt = learntFrom(first)
	if again := f.load(); len(scoredNames(first)) == 0 || again.Fingerprint != first.Fingerprint || again.Leaks.Remaining != 0 {
		t.Errorf("%v were held out, and then %v: %+v", scoredNames(first), scoredNames(again), again.Leaks)
	}
}

func TestACachedSearchFollowsTheData(t *testing.T) {
	defer func(was float64) { leastCachedSeconds = was }(leastCachedSeconds)
	leastCachedSeconds = 0
	f := tenTakes(t)
	f.audio("unlabeled/other.wav", take(20, 0.3))
	usual := scoredNames(f.load())
	f.audio("unlabeled/other.wav", take(int(usual[0][0]-'0'), 0.3)[1:])
	searched, cached := f.load(), f.load()
	if stored, _ := filepath.Glob(filepath.Join(f.options.CacheDir, "leaks-*")); len(stored) != 2 || slices.Equal(scoredNames(searched), usual) || cached.Fingerprint != searched.Fingerprint {
		t.Errorf("%v, %v and %v are held out, with %v", usual, scoredNames(searched), scoredNames(cached), stored)
	}
}
