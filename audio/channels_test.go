package audio

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"
)

const sceneRate, sceneSamples = 44100, 5 * 44100

func hiss(seed uint64, level float64) []float32 {
	random, samples := rand.New(rand.NewPCG(seed, 0)), make([]float32, sceneSamples)
	for i := range samples {
		samples[i] = float32(level * random.NormFloat64())
	}
	return samples
}

// scene is faint noise with a tone from the onset, for 0.3 s.
func scene(seed uint64, hz, onset float64) []float32 {
	samples := hiss(seed, 0.001)
	for i := range int(0.3 * sceneRate) {
		samples[int(onset*sceneRate)+i] += float32(0.05 * math.Sin(2*math.Pi*hz*float64(i)/sceneRate))
	}
	return samples
}

func plus(a []float32, gain float32, b []float32) []float32 {
	sum := slices.Clone(a)
	f32.AddScaled(sum, gain, b)
	return sum
}

func openChannels(rate int, channels ...[]float32) *Reader {
	frames := make([]float32, len(channels)*sceneSamples)
	f32.InterleaveN(frames, channels)
	return must(OpenBuffer(&goaudio.Float32Buffer{Format: &goaudio.Format{NumChannels: len(channels), SampleRate: sceneRate}, Data: frames}, rate))
}

func TestOrdinaryStereoIsMixed(t *testing.T) {
	good, zeros := scene(1, 1000, 3), make([]float32, sceneSamples)
	for name, channels := range map[string][][]float32{
		"equal":         {good, good},
		"panned":        {good, plus(zeros, 0.2, good)},
		"own noise":     {good, scene(2, 1000, 3)},
		"dead":          {zeros, good},
		"only noise":    {hiss(1, 0.01), hiss(2, 0.01)},
		"in one of two": {good, hiss(2, 0.001)},
		"six equal":     {good, good, good, good, good, plus(good, 1, hiss(2, 0.0001))},
	} {
		r := openChannels(16000, channels...)
		r.KeepChannels()
		if mean := must(r.ReadAtMost(mostSamples)); r.Split(0, len(mean)) != nil || r.Mend(mean, 0) {
			t.Errorf("%s: the mean is not taken", name)
		}
	}
}

func TestNoChannelsSoundIsLost(t *testing.T) {
	good, zeros := scene(1, 1000, 3), make([]float32, sceneSamples)
	opposite := plus(zeros, -1, good)
	later := func(after []float32) []float32 { return slices.Concat(good[:2*sceneRate], after[2*sceneRate:]) }
	for name, channels := range map[string][][]float32{
		"opposite":       {opposite, good},
		"hissing":        {hiss(2, 0.3), good},
		"stuck":          {slices.Repeat([]float32{0.5}, sceneSamples), good},
		"delayed":        {slices.Concat(zeros[:22], good[:sceneSamples-22]), good},
		"one of four":    {hiss(2, 0.1), hiss(3, 0.1), zeros, good},
		"two pairs":      {opposite, good, opposite, good},
		"turns opposite": {later(opposite), good},
		"starts to hiss": {later(hiss(2, 0.3)), good},
		"another sound":  {scene(2, 3000, 1), good},
	} {
		const start, length = 1001, 70000
		r, alone := openChannels(16000, channels...), openChannels(16000, channels...)
		if err := alone.Select(len(channels)); err != nil {
			t.Fatal(err)
		}
		r.KeepChannels()
		mixed, want := must(r.ReadAtMost(start + length))[start:], must(alone.ReadAtMost(start + length))[start:]
		if !slices.ContainsFunc(r.Split(start, length), func(got []float32) bool { return slices.Equal(got, want) }) {
			t.Errorf("%s: the good channel is not given", name)
		}
		r.Mend(mixed, start)
		level := func(seconds float64) float64 { return rms(mixed[int(seconds*16000)-start:][:3000]) }
		if !(level(3.05) > 10*level(3.5)) || name == "another sound" && !(level(1.05) > 10*level(3.5)) {
			t.Errorf("%s: the tone is at %g, over %g", name, level(3.05), level(3.5))
		}
	}
}

func TestSplitTakesAnyStretch(t *testing.T) {
	random, good := rand.New(rand.NewPCG(5, 6)), hiss(1, 0.1)
	for i := range good {
		good[i] *= float32(i % 9000 / 3000) // so that it is no mere hiss
	}
	for _, rate := range []int{1000, 16000, 44100, 96000} {
		r, want := openChannels(rate, good, plus(good, -2, good)), must(openChannels(rate, good).ReadAtMost(mostSamples))
		r.KeepChannels()
		r.UseCores(3)
		splits := 0
		for start, read := 0, 0; read < len(want); start += random.IntN(read - start + 1) {
			read += len(must(r.ReadAtMost(1 + random.IntN(rate))))
			if channels := r.Split(start, read-start); channels != nil {
				wantClose(t, channels[0], want[start:read], 0)
				splits++
			}
		}
		if splits < 3 {
			t.Errorf("at %d Hz, only %d stretches were split", rate, splits)
		}
	}
}
