package audio

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	goaudio "github.com/go-audio/audio"
)

func tone(hertz float64, rate, length int) []float32 {
	samples := make([]float32, length)
	for i := range samples {
		samples[i] = float32(math.Sin(2 * math.Pi * hertz * float64(i) / float64(rate)))
	}
	return samples
}

func resample(buffer goaudio.Buffer, rate int) ([]float32, error) {
	r, err := OpenBuffer(buffer, rate)
	if err != nil {
		return nil, err
	}
	return r.ReadAtMost(mostSamples)
}

func TestTonesKeepLevelAndTime(t *testing.T) {
	for _, rates := range [][2]int{{44100, 16000}, {48000, 16000}, {8000, 16000}, {22050, 32000}, {192000, 16000}, {16001, 16000}} {
		from, to := rates[0], rates[1]
		hertz := 0.43 * float64(min(from, to))
		got := must(resample(Mono(tone(hertz, from, from), from), to))
		if len(got) != to {
			t.Fatalf("%v: %d samples", rates, len(got))
		}
		wantClose(t, got[to/10:to*9/10], tone(hertz, to, to)[to/10:to*9/10], 2e-6)
	}
}

func TestFastSumsOnlyRoundDifferently(t *testing.T) {
	for _, rates := range [][2]int{{44100, 16000}, {48000, 16000}, {2000, 16000}, {11025, 16000}, {250000, 16000}, {16000, 48000}, {16001, 16000}} {
		in := Mono(hiss(1, 0.1)[:40000], rates[0])
		fast := must(OpenBuffer(in, rates[1]))
		fast.UseFastSums()
		wantClose(t, must(fast.ReadAtMost(mostSamples)), must(resample(in, rates[1])), 5e-7)
	}
}

func TestAliasesAreRejected(t *testing.T) {
	for _, hertz := range []float64{8400, 12000, 21000} {
		out := must(resample(Mono(tone(hertz, 44100, 44100), 44100), 16000))
		if decibels := 20 * math.Log10(rms(out[1000:15000])*math.Sqrt2); !(decibels < -130) {
			t.Errorf("%g Hz is left at %.0f dB", hertz, decibels)
		}
	}
}

func TestPiecesEqualTheWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	rates := []int{8000, 11025, 16000, 32000, 44100, 48000}
	for range 60 {
		from, to := rates[rng.IntN(len(rates))], rates[rng.IntN(len(rates))]
		in := tone(1000*rng.Float64(), from, 1+rng.IntN(1<<rng.IntN(19)))
		isFast := rng.IntN(2) == 0
		whole := in
		if from != to {
			f, r := must(designFilter(from, to)), new(resampler)
			taps, end := int64(f.taps), int64(len(in)+f.taps/2)
			copy(r.inputs(-taps, end)[taps:], in)
			whole = r.outputs(f, 0, f.completed(end), isFast)
		}
		if want := (len(in)*to + from - 1) / from; len(whole) != want {
			t.Fatalf("%d samples from %d to %d Hz gave %d, want %d", len(in), from, to, len(whole), want)
		}
		reader := must(OpenBuffer(Mono(in, from), to))
		reader.isFast = isFast
		reader.UseCores(rng.IntN(4))
		var pieces []float32
		for err := error(nil); !errors.Is(err, io.EOF); {
			piece := make([]float32, rng.IntN(5000))
			var n int
			if n, err = reader.Read(piece); n < len(piece) && !errors.Is(err, io.EOF) {
				t.Fatalf("read %d of %d: %v", n, len(piece), err)
			}
			pieces = append(pieces, piece[:n]...)
		}
		wantClose(t, pieces, whole, 0)
		if want := float64(len(in)) / float64(from); reader.Duration() != want {
			t.Fatalf("duration %v, want %v", reader.Duration(), want)
		}
	}
}

func TestBuffers(t *testing.T) {
	stereo := &goaudio.Format{NumChannels: 2, SampleRate: 8000}
	floats := &goaudio.Float32Buffer{Format: stereo, Data: []float32{1, 0, -1, -1}}
	for _, buffer := range []goaudio.Buffer{
		floats, floats, // twice, to show that it is left unchanged
		&goaudio.IntBuffer{Format: stereo, Data: []int{16384, 16384, -32768, -32768}, SourceBitDepth: 16},
		&goaudio.IntBuffer{Format: stereo, Data: []int{192, 192, 0, 0}, SourceBitDepth: 8},
	} {
		wantClose(t, must(resample(buffer, 8000)), []float32{0.5, -1}, 0)
	}
	for cause, buffer := range map[string]goaudio.Buffer{
		"channel count":  &goaudio.Float32Buffer{Data: []float32{0}},
		"SourceBitDepth": &goaudio.IntBuffer{Format: stereo, Data: []int{1, 2}},
		"truncated":      &goaudio.Float32Buffer{Format: stereo, Data: []float32{0}},
		"empty":          Mono(nil, 8000),
		"non-finite":     Mono([]float32{float32(math.NaN())}, 8000),
		"factors":        Mono([]float32{0}, 999983),
	} {
		if _, err := resample(buffer, 16000); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
}
