package synth

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/dataset"
)

// Levels are measured in frames, and compared with a recording's loudest.
const (
	frameSeconds = 0.01
	audibleDB    = -25 // an event lasts while it is above this
	prominentDB  = -15 // and must reach this, or it is an echo or something else
	silentDB     = -60 // below this, the ends of a background are taken as padding
)

// A source is a recording and the stretches of it that sound.
type source struct {
	dataset.Recording
	spans []span
}

type span struct{ from, to int }

// soundingSpans finds the stretches above floorDB, and joins them across pauses of up to pauseSeconds.
func soundingSpans(r dataset.Recording, rate int, floorDB, pauseSeconds float64) (spans []span) {
	frame := max(int(frameSeconds*float64(rate)), 1)
	var energies []float32
	for at := 0; at < r.Len(); at += 100 * frame {
		for samples := range slices.Chunk(r.Excerpt(at, min(at+100*frame, r.Len())), frame) {
			energies = append(energies, f32.SumOfSquares(samples))
		}
	}
	loudest := slices.Max(energies)
	level := func(dB float64) float32 { return loudest * float32(math.Pow(10, dB/10)) }
	floor := level(floorDB)
	for i, energy := range energies {
		if energy <= floor {
			continue
		}
		if n := len(spans); n == 0 || float64(i-spans[n-1].to)*frameSeconds > pauseSeconds {
			spans = append(spans, span{from: i})
		}
		spans[len(spans)-1].to = i + 1
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return slices.Max(energies[s.from:s.to]) < level(prominentDB) })
	for i, s := range spans {
		spans[i] = span{s.from * frame, min(s.to*frame, r.Len())}
	}
	return spans
}

// drawEvent takes one sound of one recording, or as much of it as fits.
func drawEvent(rng *rand.Rand, sources []source, longest int, semitones float64) []float32 {
	s := sources[rng.IntN(len(sources))]
	at := s.spans[rng.IntN(len(s.spans))]
	length := min(at.to-at.from, longest)
	from := at.from + rng.IntN(at.to-at.from-length+1)
	return transpose(s.Excerpt(from, from+length), uniform(rng, -semitones, semitones))
}

// transpose plays a sound faster or slower. Speeds are in 64ths, so that resampling needs only a few small filters.
func transpose(sound []float32, semitones float64) []float32 {
	const steps, scale = 64, audio.MinRate
	speed := int(math.Round(steps * math.Exp2(semitones/12)))
	if speed == steps {
		return sound
	}
	reader, err := audio.OpenBuffer(audio.Mono(sound, speed*scale), steps*scale)
	if err == nil {
		sound, err = reader.ReadAtMost(len(sound)*steps/speed + 1)
	}
	if err != nil {
		panic("synth: a decoded sound cannot be resampled: " + err.Error())
	}
	return sound
}

// drawBackground starts at a random point. A recording that is too short plays forwards and backwards, which avoids clicks.
func drawBackground(rng *rand.Rand, sources []source, samples int) []float32 {
	s := sources[rng.IntN(len(sources))]
	at := s.spans[0]
	if length := at.to - at.from; length >= samples {
		from := at.from + rng.IntN(length-samples+1)
		return s.Excerpt(from, from+samples)
	}
	forth := s.Excerpt(at.from, at.to)
	loop := slices.Concat(forth, forth)
	slices.Reverse(loop[len(forth):])
	return slices.Repeat(loop, samples/len(loop)+2)[rng.IntN(len(loop)):][:samples]
}
