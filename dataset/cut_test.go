package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestClipsKeepEverySampleAndLabel(t *testing.T) {
	f, rng := newFolder(t), rand.New(rand.NewPCG(5, 6))
	rows := []string{eventHeader}
	lengths, truth := map[string]int{}, map[string][]Event{}
	for i := range 200 {
		name := fmt.Sprintf("%d.wav", i)
		length := rng.IntN(5)*testRate + []int{0, 1, 20, 21, rng.IntN(testRate)}[rng.IntN(5)]
		length = max(length, 1)
		f.audio("strong/"+name, noise(length))
		lengths[name] = length
		for class := range 3 {
			onset := []int{rng.IntN(length), max(length-1-rng.IntN(30), 0)}[rng.IntN(8)/7]
			e := Event{class, onset, onset + 1 + rng.IntN(length-onset)}
			truth[name] = append(truth[name], e)
			rows = append(rows, fmt.Sprintf("%s\t%g\t%g\tc%d", name, float64(e.Onset)/testRate, float64(e.Offset)/testRate, class))
		}
	}
	f.text("strong.tsv", rows...)
	covered := map[string]int{}
	for _, clip := range f.load().Strong {
		if !clip.holds(noise(lengths[clip.Name])) || clip.Start > covered[clip.Name] || clip.Start > max(lengths[clip.Name]-testRate, 0) {
			t.Fatalf("%s at %d has wrong samples, follows a gap or is padded needlessly", clip.Name, clip.Start)
		}
		covered[clip.Name] = clip.Start + testRate
		var want []Event
		for _, e := range truth[clip.Name] {
			if e.Onset, e.Offset = max(e.Onset-clip.Start, 0), min(e.Offset-clip.Start, testRate); e.Onset < e.Offset {
				want = append(want, e)
			}
		}
		slices.SortFunc(clip.Events, func(a, b Event) int { return a.Class - b.Class })
		if !slices.Equal(clip.Events, want) || !slices.Equal(clip.Tags, classesOf(want)) {
			t.Fatalf("%s at %d has events %v and tags %v, want %v", clip.Name, clip.Start, clip.Events, clip.Tags, want)
		}
	}
	for name, length := range lengths {
		dropsEvent := slices.ContainsFunc(truth[name], func(e Event) bool { return e.Onset >= covered[name] })
		if dropsEvent || length-covered[name] > testRate/remainderRatio {
			t.Errorf("%s is covered to %d of %d, with events %v", name, covered[name], length, truth[name])
		}
	}
}

func TestShortRemainderGetsAClipOnlyForAnEvent(t *testing.T) {
	f := newFolder(t)
	f.audio("strong/a.wav", noise(testRate+10))
	f.audio("strong/b.wav", noise(testRate+10))
	f.text("strong.tsv", eventHeader, "a.wav\t0.5\t1.2\tdog", "b.wav\t1.005\t1.005\tdog")
	var got []string
	for _, clip := range f.load().Strong {
		got = append(got, fmt.Sprintf("%s %d %v", clip.Name, clip.Start, clip.Events))
	}
	if want := []string{"a.wav 0 [{0 500 1000}]", "b.wav 0 []", "b.wav 10 [{0 995 996}]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLongRecordingWithoutClipLabelsKeepsEveryClip(t *testing.T) {
	f := newSmallSet(t)
	f.audio("weak/w.wav", noise(2*testRate))
	f.text("weak.tsv", tagHeader, "w.wav\t")
	f.text("validation.tsv", eventHeader, "v.wav\t0\t1\tdog")
	set := f.load()
	if len(set.Weak) != 2 || set.Weak[0].Tags != nil || set.Weak[1].Tags != nil {
		t.Errorf("got %d clips, the first with the tags %v", len(set.Weak), set.Weak[0].Tags)
	}
	wantAll(t, fmt.Sprint(set.Warnings), "weak.tsv: the table has no labels")
}
