package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/resct/resct-gpu/audio"
)

func TestABoxSaysWhichSoundIsMeant(t *testing.T) {
	const rate = 48000
	random, samples := rand.New(rand.NewPCG(1, 2)), make([]float32, 3*rate)
	for i := range samples {
		samples[i] = float32(0.001 * random.NormFloat64())
		if at := float64(i) / rate; at >= 1 && at < 1.5 {
			samples[i] += float32(0.1*math.Sin(2*math.Pi*3000*at) + 0.2*math.Sin(2*math.Pi*15000*at))
		}
	}
	for box, want := range map[string][2]float64{
		"2500,0\t3500,0": {3000, 3000}, "0\t24000": {3000, 15000}, "\t": {3000, 15000},
		"7000\t9000": {7500, 9000}, // nothing stands out there
	} {
		dir := t.TempDir()
		table := "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n" +
			fmt.Sprintf("1\tSpectrogram 1\t1\t1\t1,5\t%s\twren\n1\tWaveform 1\t1\t1\t1,5\t0\t24000\twren\n", box)
		if err := audio.WriteWAV(filepath.Join(dir, "a.wav"), samples, rate); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "a.Table.1.selections.txt"), []byte(table), 0o666); err != nil {
			t.Fatal(err)
		}
		spec, _ := Discover(dir)
		got, err := Profiles(t.Context(), spec, Options{})
		if err != nil || len(got) != 1 || got[0].Events != 1 || !(math.Abs(got[0].LowHz-want[0]) < 50 && math.Abs(got[0].HighHz-want[1]) < 50) {
			t.Errorf("the box %q gives %+v (%v), want %v", box, got, err, want)
		}
	}
}
