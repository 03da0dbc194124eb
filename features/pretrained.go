package features

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/resct/resct-gpu/graph"
)

// FrontEnd names the log-mel power spectrum that a pretrained network was trained on.
type FrontEnd string

// The front ends, by the projects that they come from.
const (
	EfficientAT   FrontEnd = "efficientat"
	PretrainedSED FrontEnd = "pretrainedsed"
)

type frontEnd struct {
	rate, hop, window int
	highestHz         float64
	offset, floor     float32 // of the powers, before their logarithm
}

var frontEnds = map[FrontEnd]frontEnd{
	EfficientAT:   {rate: 32000, hop: 320, window: 800, highestHz: 15000, offset: 1e-5},
	PretrainedSED: {rate: 16000, hop: 160, window: 400, highestHz: 7000, floor: 1e-7},
}

// Settings returns those of the front end's authors.
func (name FrontEnd) Settings() Settings {
	const seconds, bands = 10, 128
	f := frontEnds[name]
	return Settings{Rate: f.rate, ClipSamples: seconds * f.rate, Hop: f.hop, Window: f.window, Bands: bands, FrontEnd: name}
}

func (s Settings) isPretrained() bool { return s.FrontEnd != "" }

// heardRate is the rate in Hz that the front end takes the samples to have.
func (s Settings) heardRate() int { return cmp.Or(frontEnds[s.FrontEnd].rate, s.Rate) }

func (s Settings) validateFrontEnd() error {
	_, isKnown := frontEnds[s.FrontEnd]
	switch {
	case s.isPretrained() && !isKnown:
		return fmt.Errorf("there is no front end %.80q", s.FrontEnd)
	case s.isPretrained() && s.MelCorner != 0:
		return errors.New("a pretrained front end has its own mel scale: change the rate instead of the corner")
	case !s.isPretrained() && s.CutoffHz != 0:
		return errors.New("only a pretrained front end has a cutoff")
	}
	return nil
}

// pretrainedRow keeps the level of noise at any resolution. A band's power grows with the window and with its bins.
func (s Settings) pretrainedRow(clip int, gain float32, r Resolution, window float64) graph.MelRow {
	f, wider := frontEnds[s.FrontEnd], r.Rate/float64(s.Rate)
	row := graph.MelRow{Clip: float32(clip), Rate: float32(2 * f.highestHz * wider), Window: float32(window), Octaves: float32(r.Semitones / 12)}
	own := graph.MelRow{Window: float32(f.window)}
	row.Gain = gain * float32(math.Sqrt(float64(f.window*own.FFTSize())/(window*float64(row.FFTSize()))))
	return row
}

// usualLevel is what [level] gives for the magnitudes of an ordinary recording.
const usualLevel = 0.3

// scalePowers turns powers of shape [row, frame, band] into features.
func (s Settings) scalePowers(powers *graph.Tensor) *graph.Tensor {
	const meanLog, logRange = -4.5, 5
	g, f := powers.Graph(), frontEnds[s.FrontEnd]
	if s.CutoffHz != 0 {
		powers = powers.Mul(g.Constant(graph.Float32, s.passedBands(), s.Bands))
	}
	if s.RobustScaling {
		const mostGain = 1e6 // keeps the gain for digital silence finite
		gain := g.Scalar(usualLevel).Div(level(powers.Sqrt()).ClampMin(usualLevel / mostGain))
		powers = powers.Mul(gain.Mul(gain))
	}
	if f.offset != 0 {
		powers = powers.Add(g.Scalar(f.offset))
	} else {
		powers = powers.ClampMin(f.floor)
	}
	return powers.Log().Sub(g.Scalar(meanLog)).Scale(1.0 / logRange)
}

// passedBands is 1 for each band whose peak lies below the cutoff, and 0 for the others.
func (s Settings) passedBands() []float32 {
	f, passed := frontEnds[s.FrontEnd], make([]float32, s.Bands)
	cutoff := float64(s.CutoffHz) * float64(f.rate) / float64(s.Rate)
	peaks := float64(s.Bands+1) * math.Log1p(cutoff/SpeechCorner) / math.Log1p(f.highestHz/SpeechCorner)
	for band := range min(int(peaks), s.Bands) {
		passed[band] = 1
	}
	return passed
}
