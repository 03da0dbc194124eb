// Package synth mixes isolated sounds over backgrounds into labelled soundscapes, and writes them as a data folder.
// The sounds come from a [Library] of recordings, or from a [Bank] of functions such as [Builtin].
package synth

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/metrics"
)

// A Bank supplies the sounds to mix. Its functions are called from several goroutines, take
// all their randomness from rng, and return slices that the mixer may change. Levels do not matter.
type Bank struct {
	Rate       int
	Classes    []Class
	Background func(rng *rand.Rand, samples int) []float32
	// Validation, if set, supplies the validation part with sounds that training does not have.
	Validation *Bank
}

// A Class draws examples of one sound, each audible from its first sample to its last.
type Class struct {
	Label string
	Draw  func(rng *rand.Rand) []float32
}

const (
	eventsPerSecond  = 0.5 // at most, in addition to the one event that every soundscape has
	minPeak, maxPeak = 0.2, 0.9
	fadeSeconds      = 0.01
	// Closer events of one class would be heard, and post-processed, as one.
	sameClassGapSeconds = 0.6
)

// DefaultSNR is how far events stand above the background, in dB, unless the options say otherwise.
var DefaultSNR = Range{8, 20}

// A Range is drawn from uniformly.
type Range struct{ Low, High float64 }

// mix returns one soundscape and its events, in order of onset. The first event drawn is of the class given, if any.
func (b Bank) mix(rng *rand.Rand, o Options, first *Class) ([]float32, []metrics.Event) {
	rate, snr := float64(b.Rate), DefaultSNR
	if o.SNR != nil {
		snr = *o.SNR
	}
	samples := int(math.Round(o.Seconds * rate))
	scape := b.Background(rng, samples)
	setRMS(scape, 1)
	var events []metrics.Event
	for range 1 + rng.IntN(cmp.Or(o.MostEvents, 1+int(eventsPerSecond*float64(samples)/rate))) {
		class := b.Classes[rng.IntN(len(b.Classes))]
		if events == nil && first != nil {
			class = *first
		}
		sound := class.Draw(rng)
		sound = sound[:min(len(sound), samples)]
		start := rng.IntN(samples - len(sound) + 1)
		event := metrics.Event{Onset: float64(start) / rate, Offset: float64(start+len(sound)) / rate, Label: class.Label}
		if slices.ContainsFunc(events, func(other metrics.Event) bool { return tooClose(event, other) }) {
			continue
		}
		fadeEdges(sound, int(fadeSeconds*rate))
		setRMS(sound, math.Pow(10, uniform(rng, snr.Low, snr.High)/20))
		f32.AccumulateAdd(scape, sound, start)
		events = append(events, event)
	}
	rescale(scape, float64(f32.MaxAbs(scape)), uniform(rng, minPeak, maxPeak))
	slices.SortStableFunc(events, func(a, b metrics.Event) int { return cmp.Compare(a.Onset, b.Onset) })
	return scape, events
}

func tooClose(a, b metrics.Event) bool {
	return a.Label == b.Label && a.Onset < b.Offset+sameClassGapSeconds && b.Onset < a.Offset+sameClassGapSeconds
}

func fadeEdges(sound []float32, samples int) {
	for i := range min(samples, len(sound)/2) {
		level := float32(i+1) / float32(samples)
		sound[i] *= level
		sound[len(sound)-1-i] *= level
	}
}

func setRMS(sound []float32, level float64) {
	rescale(sound, math.Sqrt(float64(f32.SumOfSquares(sound))/float64(len(sound))), level)
}

// rescale leaves silence as it is.
func rescale(sound []float32, from, to float64) {
	if from > 0 {
		f32.Scale(sound, sound, float32(to/from))
	}
}

func uniform(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }
