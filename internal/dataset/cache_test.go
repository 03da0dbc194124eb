package dataset

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestQuantise(t *testing.T) {
	stored := make([]int16, 3)
	for _, exact := range [][]float32{{0, 0, 0}, {-1, 0x1p-15, 1 - 0x1p-15}, {0.25, -0.25, 0x1p-15}, {-0.5, 0, 0x1p-15}} {
		gain := quantise(stored, exact)
		if !slices.EqualFunc(stored, exact, func(s int16, x float32) bool { return float32(s)*gain == x }) {
			t.Errorf("%v became %v × %v", exact, stored, gain)
		}
	}
	for _, peak := range []float32{1e-9, 0.3, 1, 700, 1e30} {
		samples := []float32{peak, -peak / 3, peak / 1001}
		gain := quantise(stored, samples)
		for i, x := range samples {
			if !(math.Abs(float64(float32(stored[i])*gain-x)) <= float64(peak)/(1<<15)) {
				t.Errorf("%v became %v × %v", samples, stored, gain)
			}
		}
	}
}

func (f *folder) cacheFiles(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(f.options.CacheDir, pattern))
	f.check(err)
	return files
}

func TestOnlyStalePartsAreDecoded(t *testing.T) {
	f := newSmallSet(t)
	var decoded []string
	f.options.Progress = func(part string, _, _ int) { decoded = append(decoded, part) }
	expect := func(when string, parts ...string) *Set {
		decoded = nil
		set := f.load()
		if !slices.Equal(decoded, parts) || len(f.cacheFiles("*")) != 3 {
			t.Errorf("%s: decoded %v, want %v; the cache holds %v", when, decoded, parts, f.cacheFiles("*"))
		}
		return set
	}
	first := expect("at first", "strong", "weak", "validation")
	f.text("strong.tsv", eventHeader, "s.wav\t0.3\t0.4\tdog")
	if set := expect("after new labels"); set.Strong[0].Events[0].Onset != 300 || !set.Strong[0].holds(noise(testRate)) {
		t.Errorf("from the cache: %v", set.Strong[0].Events)
	}

	sameSize, earlier := noise(2 * testRate)[:testRate], time.Now().Add(-2*time.Hour)
	f.audio("weak/w.wav", sameSize)
	abandoned := filepath.Join(f.options.CacheDir, "."+filepath.Base(f.cacheFiles("weak*")[0])+"123")
	f.check(errors.Join(os.WriteFile(abandoned, nil, 0o666), os.Chtimes(abandoned, earlier, earlier), os.Chtimes(f.path("weak/w.wav"), earlier, earlier)))
	if !expect("after new audio", "weak").Weak[0].holds(sameSize) || !first.Weak[0].holds(noise(testRate)) {
		t.Error("the new load must see the new audio, and the old load the old")
	}
	for _, size := range []int64{2*testRate + 20, 100, 3, 0} {
		f.check(os.Truncate(f.cacheFiles("strong*")[0], size))
		expect("after damage", "strong")
	}
}

func TestFailedBuildsLeaveNothing(t *testing.T) {
	f := newFolder(t)
	rows := []string{tagHeader}
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		f.text("weak/"+name+".wav", "text")
		rows = append(rows, name+"\tdog")
	}
	f.text("weak.tsv", rows...)
	spec, err := Discover(f.dir)
	f.check(err)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err = Load(ctx, spec, f.options); err == nil {
		t.Fatal("text was loaded as audio")
	}
	wantAll(t, err.Error(), "a.wav: not audio", "e.wav: not audio", "and 2 more")
	f.options.Progress = func(string, int, int) { cancel() }
	if _, err = Load(ctx, spec, f.options); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted build gave %v", err)
	}
	if left := f.cacheFiles("*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
