package features

import (
	"math"
	"math/rand/v2"
)

// Resolution is how one clip is analysed. The hop never changes, so labels do not move.
type Resolution struct {
	Rate   float64 // in Hz: the bands reach up to half of it, as if the clip had been resampled
	Window float64 // in samples of the clip as it is
}

// Reference is the resolution of detection.
func (s Settings) Reference() Resolution { return Resolution{float64(s.Rate), float64(s.Window)} }

// Policy draws resolutions around a reference. Each field is the factor that one standard deviation of a log-Gaussian
// makes; 1 keeps the reference.
type Policy struct{ RateRatio, WindowRatio float64 }

// Draw returns a resolution between half and twice the reference.
func (p Policy) Draw(reference Resolution, random *rand.Rand) Resolution {
	factor := func(ratio float64) float64 { return min(max(math.Pow(ratio, random.NormFloat64()), 0.5), 2) }
	return Resolution{reference.Rate * factor(p.RateRatio), reference.Window * factor(p.WindowRatio)}
}
