package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/audio"
)

func TestHoldOutLosesAndSharesNothing(t *testing.T) {
	for seed := range uint64(30) {
		f, rng := newFolder(t), rand.New(rand.NewPCG(seed, 0))
		f.options.HoldOut = []float64{0.1, 0.2, 0.5}[seed%3]
		count, signals, marked := 1+rng.IntN(8), map[string][]float32{}, map[string]map[string]bool{}
		for i := range count {
			name, text := fmt.Sprint(i, ".wav"), ""
			signals[name], marked[name] = noise(15*testRate+rng.IntN(15)*testRate+100+i), map[string]bool{}
			for range 4 + rng.IntN(10) {
				class, onset := fmt.Sprint("c", min(rng.IntN(4), rng.IntN(4))), rng.IntN(140)
				text += fmt.Sprintf("%g\t%g\t%s\n", float64(onset)/10, float64(onset+5)/10, class)
				for tenth := onset; tenth < onset+5; tenth++ {
					marked[name][fmt.Sprint(class, " ", tenth)] = true
				}
			}
			f.audio(name, signals[name])
			f.text(name+".txt", text)
		}
		f.options.Rules.Rest = RestAbsent // the events lie in the first 15 s alone
		set := f.load()
		found, heard, trained := map[string]map[string]bool{}, map[string][]bool{}, map[int]bool{}
		for name, signal := range signals {
			found[name], heard[name] = map[string]bool{}, make([]bool, len(signal))
		}
		mark := func(name, class string, onset, offset float64) {
			for tenth := int(math.Round(10 * onset)); tenth < int(math.Round(10*offset)); tenth++ {
				found[name][fmt.Sprint(class, " ", tenth)] = true
			}
		}
		for _, c := range set.Strong {
			copy(heard[c.Name][c.Start:], slices.Repeat([]bool{true}, testRate))
			for _, e := range c.Events {
				trained[e.Class] = true
				mark(c.Name, set.Classes[e.Class], float64(c.Start+e.Onset)/testRate, float64(c.Start+e.Offset)/testRate)
			}
		}
		var held, total float64
		for _, r := range set.Validation.Recordings {
			name, start := "", 0
			_, _ = fmt.Sscanf(r.Name, "%s %d-", &name, &start) // a whole recording has no times
			span := heard[name][start*testRate:][:r.Len()]
			if slices.Contains(span, true) || !slices.Equal(r.Samples(), signals[name][start*testRate:][:r.Len()]) {
				t.Errorf("seed %d: %s is also trained on, or has wrong samples", seed, r.Name)
			}
			copy(span, slices.Repeat([]bool{true}, len(span)))
			for _, e := range set.Validation.Truth[r.Name] {
				mark(name, e.Label, float64(start)+e.Onset, float64(start)+e.Offset)
			}
			held += r.Duration
		}
		for name := range signals {
			if total += float64(len(heard[name])) / testRate; slices.Contains(heard[name], false) {
				t.Errorf("seed %d: some of %s is on neither side", seed, name)
			}
		}
		if !reflect.DeepEqual(found, marked) || len(trained) != len(set.Classes) || !(held > 0 && held <= total/2) {
			t.Errorf("seed %d: labels changed, or %d of %d classes are trained on, or %g of %g s are held out", seed, len(trained), len(set.Classes), held, total)
		}
	}
}

func newLabelledFolder(t *testing.T, recordings, seconds int) *folder {
	f := newFolder(t)
	for i := range recordings {
		f.audio(fmt.Sprint(i, ".flac"), noise(seconds*testRate + i)[i:])
		var rows []string
		for at := range seconds {
			rows = append(rows, fmt.Sprintf("%d.25\t%d.5\towl", at, at))
		}
		f.text(fmt.Sprint(i, ".txt"), rows...)
	}
	f.options.HoldOut = 0.1
	return f
}

func TestHoldOutSuitsTheRecordings(t *testing.T) {
	for _, c := range []struct {
		recordings, seconds int
		want                string
	}{
		{30, 1, "are 3.0 s of the 30.0 s"},
		{3, 20, "are 20.0 s of the 60.0 s"},
		{2, 40, "too few recordings to hold out whole ones"},
		{1, 80, "are 8.0 s of the 80.0 s"},
		{1, 1, "There is no validation"},
	} {
		f := newLabelledFolder(t, c.recordings, c.seconds)
		set := f.load()
		wantAll(t, fmt.Sprint(set.Notes), c.want)
		elsewhere := newLabelledFolder(t, c.recordings, c.seconds).load()
		f.options.HoldOut = 0
		none := f.load()
		if elsewhere.Fingerprint != set.Fingerprint || none.Validation.Recordings != nil || (none.Fingerprint == set.Fingerprint) != (set.Validation.Recordings == nil) {
			t.Errorf("%+v: the fingerprint does not follow what is held out", c)
		}
	}
}

func TestHoldOutPrefersRecordingsThatFitTheShare(t *testing.T) {
	for long := range 8 {
		f := newLabelledFolder(t, 8, 2)
		f.audio(fmt.Sprint(long, ".flac"), noise(6*testRate))
		wantAll(t, fmt.Sprint(f.load().Notes), "are 2.0 s of the 20.0 s")
	}
}

func TestHoldOutSparesRareClassesAndCopies(t *testing.T) {
	f := newLabelledFolder(t, 10, 1)
	first := f.load().Validation.Recordings[0]
	f.text(strings.Replace(first.Name, "flac", "txt", 1), "0\t1\trare")
	set := f.load()
	second := set.Validation.Recordings[0]
	wantAll(t, fmt.Sprint(set.Notes), "could be held out: rare")
	f.audio("unlabelled copy.wav", second.Samples())
	if third := f.load().Validation.Recordings[0]; second.Name == first.Name || third.Name == second.Name {
		t.Errorf("held out were %s, %s and %s", first.Name, second.Name, third.Name)
	}
}

func TestHeldOutFolderIsATruth(t *testing.T) {
	f := newLabelledFolder(t, 1, 80)
	set := f.load()
	f.check(os.MkdirAll(f.path("run"), 0o777))
	run, err := os.OpenRoot(f.path("run"))
	f.check(err)
	defer run.Close()
	f.check(set.Validation.KeepHeldOut(run))
	truth, err := ReadTruth(t.Context(), f.path("run/"+HeldOutFolder), Rules{})
	f.check(err)
	for _, r := range set.Validation.Recordings {
		reader, err := audio.Open(truth.Audio+"/"+r.Name+".wav", 0)
		f.check(err)
		samples, err := reader.ReadAtMost(80 * testRate)
		f.check(err)
		if reader.Close(); !slices.Equal(samples, r.Samples()) || !slices.Equal(truth.Events[r.Name+".wav"], set.Validation.Truth[r.Name]) {
			t.Errorf("%s was kept with %d samples and the events %v", r.Name, len(samples), truth.Events)
		}
	}
	if len(truth.Events) != len(set.Validation.Recordings) || f.load().Fingerprint != set.Fingerprint {
		t.Error("the truth has other recordings, or a run inside the data folder changed the data")
	}
	f.check(f.load().Validation.KeepHeldOut(run))
	f.options.HoldOut = 0
	wantAll(t, fmt.Sprint(f.load().Validation.KeepHeldOut(run)), "left from a run on other data")
}
