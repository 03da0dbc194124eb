package synth

import (
	"math"
	"math/rand/v2"
)

const builtinRate = 16000

// Builtin returns a bank of four computed sounds over a noisy room, at 16 kHz. No two examples are alike.
func Builtin() Bank {
	return Bank{
		Rate:       builtinRate,
		Classes:    []Class{{"beep", beep}, {"buzz", buzz}, {"chirp", chirp}, {"hiss", hiss}},
		Background: room,
	}
}

// beep is a steady tone with a little vibrato and a weak octave.
func beep(rng *rand.Rand) []float32 {
	pitch, vibrato, octave := uniform(rng, 800, 1400), uniform(rng, 0, 0.01), uniform(rng, 0, 0.3)
	return oscillate(rng,
		func(t float64) float64 { return pitch * (1 + vibrato*sine(6*t)) },
		func(phase float64) float64 { return sine(phase) + octave*sine(2*phase) })
}

// buzz is a low sawtooth whose pitch drifts, like a motor's.
func buzz(rng *rand.Rand) []float32 {
	pitch, drift := uniform(rng, 90, 180), uniform(rng, -0.05, 0.05)
	return oscillate(rng,
		func(t float64) float64 { return pitch * (1 + drift*t) },
		func(phase float64) float64 { return fraction(phase) - 0.5 })
}

// chirp is a bird's trill: a run of quick rising sweeps.
func chirp(rng *rand.Rand) []float32 {
	low, span, perSecond := uniform(rng, 2200, 3000), uniform(rng, 700, 1400), uniform(rng, 7, 12)
	return oscillate(rng, func(t float64) float64 { return low + span*fraction(perSecond*t) }, sine)
}

// hiss is a burst of broad, bright noise, like escaping steam.
func hiss(rng *rand.Rand) []float32 {
	brightness := uniform(rng, 0.3, 0.9)
	sound := newEvent(rng)
	var previous float64
	for i := range sound {
		white := rng.Float64() - 0.5
		sound[i], previous = float32(white-brightness*previous), white
	}
	return sound
}

// room is a rumble that slowly swells, over a floor of white noise.
func room(rng *rand.Rand, samples int) []float32 {
	memory, floor := uniform(rng, 0.8, 0.98), uniform(rng, 0.2, 0.8)
	swell, swellHz, swellPhase := uniform(rng, 0, 0.4), uniform(rng, 0.1, 0.5), rng.Float64()
	sound := make([]float32, samples)
	var rumble, level float64
	for i := range sound {
		if i%64 == 0 {
			level = 1 + swell*sine(swellPhase+swellHz*float64(i)/builtinRate)
		}
		white := rng.Float64() - 0.5
		rumble = memory*rumble + white
		sound[i] = float32(level*rumble + floor*white)
	}
	return sound
}

// newEvent is long enough that the default median filter does not remove it.
func newEvent(rng *rand.Rand) []float32 {
	return make([]float32, int(uniform(rng, 0.6, 1.8)*builtinRate))
}

// oscillate plays a wave, given by its phase in turns, at a frequency given by the time in seconds.
func oscillate(rng *rand.Rand, hertz, wave func(float64) float64) []float32 {
	sound, phase := newEvent(rng), rng.Float64()
	for i := range sound {
		sound[i] = float32(wave(phase))
		phase += hertz(float64(i)/builtinRate) / builtinRate
	}
	return sound
}

func sine(turns float64) float64 { return math.Sin(2 * math.Pi * fraction(turns)) }

func fraction(x float64) float64 { return x - math.Floor(x) }
