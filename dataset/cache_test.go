package dataset

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tphakala/simd/f32"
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

func TestUnchangedRecordingsAreNotDecodedAgain(t *testing.T) {
	f := newFolder(t)
	f.audio("long.wav", noise(2500))
	f.audio("short.wav", noise(300))
	f.text("long.txt", "0\t1\tdog")
	f.load()
	file, err := os.OpenFile(f.cacheFiles("*")[0], os.O_WRONLY, 0)
	f.check(err)
	_, err = file.Write(make([]byte, (2500+testRate)*sampleBytes)) // spoilt so that only decoding would mend it
	f.check(errors.Join(err, file.Close()))
	f.audio("added.wav", noise(700))
	set := f.load()
	if len(set.Strong) != 3 || !set.Strong[2].holds(make([]float32, 2500)) || !set.Unlabeled[0].holds(noise(700)) || !set.Unlabeled[1].holds(nil) {
		t.Errorf("%d strong and %d unlabelled clips, or wrong samples; %q", len(set.Strong), len(set.Unlabeled), set.Warnings)
	}
	f.check(os.Remove(f.cacheFiles("*")[0]))
	f.load()
	f.check(os.Remove(f.path("added.wav")))
	f.audio("other.wav", noise(600))
	if set := f.load(); !set.Strong[2].holds(noise(2500)) || !set.Unlabeled[1].holds(noise(300)) {
		t.Error("the samples that were carried over are wrong")
	}
}

func TestEqualSizesAndTimesHideNoChange(t *testing.T) {
	f, then := newFolder(t), time.Now().Add(-time.Hour)
	sounds := [][]float32{noise(testRate), noise(testRate + 1)[1:], noise(testRate + 2)[2:]}
	write := func(name string, sound int) {
		f.audio(name, sounds[sound])
		f.check(os.Chtimes(f.path(name), then, then))
	}
	swap := func(a, b string) {
		f.check(errors.Join(os.Rename(f.path(a), f.path("spare")), os.Rename(f.path(b), f.path(a)), os.Rename(f.path("spare"), f.path(b))))
	}
	expect := func(when string, first, second int) {
		if set := f.load(); !set.Weak[0].holds(sounds[first]) || !set.Weak[1].holds(sounds[second]) {
			t.Errorf("%s, the cache serves the wrong audio", when)
		}
		time.Sleep(20 * time.Millisecond) // the file system's clock is coarse
	}
	write("cat/x.wav", 0)
	write("dog/x.wav", 1)
	expect("at first", 0, 1)
	swap("cat", "dog")
	expect("after folders swapped names", 1, 0)
	swap("cat/x.wav", "dog/x.wav")
	expect("after files swapped names", 0, 1)
	write("dog/x.wav", 2)
	expect("after an edit", 0, 2)
}

func TestOppositePhasesAreTrainedOn(t *testing.T) {
	f, sound := newFolder(t), noise(2500)
	frames := make([]int16, 2*len(sound))
	for i := range sound {
		level := int16(sound[i]*1000) * int16(1+i/300%2*20)
		sound[i], frames[2*i], frames[2*i+1] = float32(level)/(1<<15), level, -level
	}
	content, _ := binary.Append([]byte("RIFF\x00\x00\x00\x00WAVEfmt "), binary.LittleEndian, []uint32{16, 2<<16 | 1, testRate, 4 * testRate, 16<<16 | 4})
	content, _ = binary.Append(append(content, "data\xff\xff\xff\xff"...), binary.LittleEndian, frames)
	f.check(os.WriteFile(f.path("x.wav"), content, 0o666))
	f.text("x.txt", "0\t1\tdog")
	for _, f.options.Channel = range []int{0, 2} {
		set := f.load()
		if len(set.Strong) != 3 || slices.ContainsFunc(set.Strong, func(c Clip) bool { return !c.holds(sound) }) {
			t.Errorf("with channel %d, the clips do not hold the sound", f.options.Channel)
		}
		if isNoted := strings.Contains(fmt.Sprint(set.Notes), "would lose sounds"); isNoted != (f.options.Channel == 0) {
			t.Errorf("with channel %d, the notes are %q", f.options.Channel, set.Notes)
		}
		f32.Neg(sound, sound)
	}
}

func TestDamagedRecordingsAreSkipped(t *testing.T) {
	whole, f := newSmallSet(t).load(), newSmallSet(t)
	f.text("weak.tsv", tagHeader, "w.wav\tdog,cat", "text.wav\towl", "link.wav\towl")
	f.text("weak/text.wav", "text")
	f.check(os.Symlink(f.path("later"), f.path("weak/link.wav")))
	for _, when := range []string{"cold", "warm"} {
		set := f.load()
		if set.Fingerprint != whole.Fingerprint || !slices.Equal(set.Classes, whole.Classes) || len(set.Weak) != 1 {
			t.Errorf("%s: classes %q in %d clips", when, set.Classes, len(set.Weak))
		}
		wantAll(t, fmt.Sprint(set.Warnings), "are skipped: 2", "text.wav: not audio", "link.wav: no such file")
		f.options.Progress = func(part string, _, _ int) { t.Errorf("%s was decoded again", part) }
	}
	f.options.Progress = nil
	f.audio("later", noise(9))
	if set := f.load(); len(set.Weak) != 2 {
		t.Errorf("a mended recording is still skipped: %q", set.Warnings)
	}
}

func TestInterruptedBuildLeavesNothing(t *testing.T) {
	f := newSmallSet(t)
	spec, err := Discover(f.dir)
	f.check(err)
	ctx, cancel := context.WithCancel(t.Context())
	f.options.Progress = func(string, int, int) { cancel() }
	if _, err = Load(ctx, spec, f.options); !errors.Is(err, context.Canceled) || f.cacheFiles("*") != nil {
		t.Errorf("it gave %v, and left %v", err, f.cacheFiles("*"))
	}
}
