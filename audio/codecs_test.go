package audio

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// sweep is the mono mix of the files in testdata: half a second of a rising tone that swells and fades.
func sweep(rate int) []float32 {
	samples := make([]float32, rate/2)
	for i := range samples {
		t := float64(i) / float64(rate)
		samples[i] = float32(0.4 * math.Sin(2*math.Pi*(200*t+1500*t*t)) * math.Sin(2*math.Pi*t))
	}
	return samples
}

var fixtures = []struct {
	name      string
	rate      int
	tolerance float64
}{
	{"sweep_24000.flac", 24000, 1.0 / (1 << 15)},
	{"sweep_16000.ogg", 16000, 0.03},
	{"sweep_44100_96.mp3", 44100, 0.03},
	{"sweep_22050_80.mp3", 22050, 0.03},
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// saved names every file .wav, as the content alone must decide.
func saved(t testing.TB, content ...[]byte) string {
	path := filepath.Join(t.TempDir(), "clip.wav")
	if err := os.WriteFile(path, slices.Concat(content...), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantClose(t *testing.T, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d samples, want %d", len(got), len(want))
	}
	for i := range got {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("sample %d is %v, want %v within %g", i, got[i], want[i], tolerance)
		}
	}
}

func TestCodecsAreAligned(t *testing.T) {
	id3v2 := append([]byte("ID3\x03\x00\x00\x00\x00\x01\x00"), bytes.Repeat([]byte{0xff, 0xfb, 0x90, 0}, 32)...)
	id3v1 := append([]byte("TAG\xff\xfb\x90\x00"), make([]byte, 121)...)
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) {
			for _, path := range []string{saved(t, fixture(f.name)), saved(t, id3v2, fixture(f.name), id3v1)} {
				wantClose(t, must(readFile(path)), sweep(f.rate), f.tolerance)
			}
		})
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, f := range fixtures {
		content := fixture(f.name)
		for size := len(content) - 1; size > len(content)/2; size -= 53 {
			wantRefusal(t, saved(t, content[:size]), "truncated")
		}
	}
	ogg := fixture("sweep_16000.ogg")
	wantRefusal(t, saved(t, ogg[:bytes.LastIndex(ogg, []byte("OggS"))]), "truncated")
	mp3 := fixture("sweep_44100_96.mp3")
	wantRefusal(t, saved(t, mp3[:bytes.LastIndex(mp3, mp3[:2])]), "truncated")
}

func TestJoinedFilesAreReadToTheEnd(t *testing.T) {
	ogg := fixture("sweep_16000.ogg")
	wantClose(t, must(readFile(saved(t, ogg, ogg))), slices.Repeat(sweep(16000), 2), 0.03)
	mp3 := fixture("sweep_44100_96.mp3")
	if n := len(must(readFile(saved(t, mp3, mp3)))); n < 44100 {
		t.Errorf("two half seconds of MP3 gave %d samples", n)
	}
	wantRefusal(t, saved(t, mp3, []byte("garbage"), mp3), "damaged")
	wantRefusal(t, saved(t, mp3, fixture("sweep_22050_80.mp3")), "changes its sampling rate")
}

func TestDamageNeverPanics(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, f := range fixtures {
		refused := 0
		for range 40 {
			content := fixture(f.name)
			for range 20 {
				content[rng.IntN(len(content))] ^= 1 << rng.IntN(8)
			}
			if _, err := readFile(saved(t, content)); err != nil {
				refused++
			}
		}
		if hasChecksums := filepath.Ext(f.name) != ".mp3"; hasChecksums && refused != 40 {
			t.Errorf("%s: only %d of 40 damaged copies were refused", f.name, refused)
		}
	}
}
