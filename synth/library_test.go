package synth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/audio"
)

const testRate = 1000

// pulses is a signal of two seconds that has a level between each pair of times.
func pulses(level float32, times ...float64) []float32 {
	signal := make([]float32, 2*testRate)
	for pair := range slices.Chunk(times, 2) {
		copy(signal[int(pair[0]*testRate):int(pair[1]*testRate)], slices.Repeat([]float32{level}, len(signal)))
	}
	return signal
}

func openBank(t *testing.T, l Library, validation int, signals map[string][]float32) (*loader, error) {
	t.Helper()
	l.Dir, l.Rate = t.TempDir(), testRate
	for name, signal := range signals {
		path := filepath.Join(l.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), audio.WriteWAV(path, signal, testRate)); err != nil {
			t.Fatal(err)
		}
	}
	bank := &loader{library: l, options: Options{Seconds: 10, Validation: validation}, cacheDir: t.TempDir()}
	t.Cleanup(bank.close)
	return bank, bank.load(t.Context())
}

func drawn(draw func(*rand.Rand) []float32) (kinds []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		sound := draw(rng)
		kinds = append(kinds, fmt.Sprint(len(sound), "×", slices.Max(sound)))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestSoundsAreCutFromTheirSilence(t *testing.T) {
	barks := pulses(0.5, 0.1, 0.2, 0.4, 0.5, 1.5, 1.75)
	copy(barks[900:], []float32{0.01, 0.01})
	bank, err := openBank(t, Library{Backgrounds: []string{"rain"}}, 0, map[string][]float32{
		"dog/a.wav": barks, "dog/silent.wav": pulses(0), "dog/empty.wav": {}, "Rain/r.wav": pulses(0.25, 0, 1), "loose.wav": barks,
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := drawn(bank.Classes[0].Draw); len(bank.Classes) != 1 || !slices.Equal(got, []string{"250×0.5", "400×0.5"}) {
		t.Errorf("%d classes, the first with the sounds %v", len(bank.Classes), got)
	}
	if got := bank.Background(rand.New(rand.NewPCG(1, 1)), 4321); !slices.Equal(got, slices.Repeat([]float32{0.25}, 4321)) {
		t.Error("a short background does not fill a soundscape")
	}
	for _, want := range []string{"silent.wav is silent", "empty.wav: ", "loose.wav"} {
		if !strings.Contains(strings.Join(bank.warnings, "\n"), want) {
			t.Errorf("%q lacks %q", bank.warnings, want)
		}
	}
}

func TestValidationHasSoundsOfItsOwn(t *testing.T) {
	signals := map[string][]float32{"foreground/owl/o.wav": pulses(0.5, 0, 1)}
	for i := range 10 {
		signals[fmt.Sprintf("foreground/dog/%d.wav", i)] = pulses(float32(i+1)/16, 0, 1)
		signals[fmt.Sprintf("background/park/%d.wav", i)] = pulses(float32(i+1)/16, 0, 2)
	}
	bank, err := openBank(t, Library{}, 1, signals)
	if err != nil {
		t.Fatal(err)
	}
	background := func(b Bank) func(*rand.Rand) []float32 {
		return func(rng *rand.Rand) []float32 { return b.Background(rng, 9) }
	}
	for _, pair := range [][2][]string{
		{drawn(bank.Classes[0].Draw), drawn(bank.Validation.Classes[0].Draw)}, {drawn(background(bank.Bank)), drawn(background(*bank.Validation))},
	} {
		if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(pair[0], pair[1])))); len(pair[0]) != 8 || len(pair[1]) != 2 || len(all) != 10 {
			t.Errorf("training has %v, and validation %v", pair[0], pair[1])
		}
	}
	if len(bank.Classes) != 2 || len(bank.Validation.Classes) != 1 || !strings.Contains(fmt.Sprint(bank.warnings), "only one recording: owl") {
		t.Errorf("%d and %d classes; %q", len(bank.Classes), len(bank.Validation.Classes), bank.warnings)
	}
}

func TestTransposeByAnOctave(t *testing.T) {
	tone := make([]float32, 4000)
	for i := range tone {
		tone[i] = float32(sine(float64(i) / 100))
	}
	got := transpose(tone, 12)
	for i := 200; i < 1800; i++ {
		if len(got) != 2000 || !(math.Abs(float64(got[i])-sine(float64(i)/50)) < 1e-3) {
			t.Fatalf("sample %d of %d is %g", i, len(got), got[i])
		}
	}
}

func TestEventsStandAtTheirSNR(t *testing.T) {
	steady := func(n int) []float32 { return slices.Repeat([]float32{0.3}, n) }
	bank := Bank{Rate: testRate, Classes: []Class{{"a", func(*rand.Rand) []float32 { return steady(testRate) }}}}
	bank.Background = func(_ *rand.Rand, n int) []float32 { return steady(n) }
	scape, events := bank.mix(rand.New(rand.NewPCG(1, 1)), Options{Seconds: 10, MostEvents: 1, SNR: &Range{20, 20}}, nil)
	if ratio := float64(slices.Max(scape)/slices.Min(scape) - 1); len(events) != 1 || !(math.Abs(ratio-10) < 0.1) {
		t.Errorf("%d events, %g times as strong as the background", len(events), ratio)
	}
}

func TestStoppedWorkLeavesNothing(t *testing.T) {
	dir, stop := t.TempDir(), errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	err := Write(ctx, dir, Builtin(), Options{Seconds: 0.1, Synthetic: 9, Validation: 2, Progress: func(done, _ int) {
		if done > 4 {
			cancel(stop)
		}
	}})
	if entries, _ := os.ReadDir(dir); !errors.Is(err, stop) || len(entries) > 0 {
		t.Errorf("got %v, and left %v", err, entries)
	}
}
