// Package features is the log-mel front end, with the resolution policy, mixup and distortions that training adds to it.
package features

import (
	"fmt"
	"math"

	"github.com/resct/resct-gpu/graph"
)

// Settings describe the front end at its reference resolution. They are stored in a model file.
type Settings struct {
	Rate        int `json:"rate"`         // in Hz
	ClipSamples int `json:"clip_samples"` // the length that a network sees at once
	Hop         int `json:"hop"`          // in samples
	Window      int `json:"window"`       // in samples
	Bands       int `json:"bands"`
	// RobustScaling gives levels relative to the clip's mean, in units of 60 dB. The papers map the clip's extremes to
	// −1 and 1 instead, so one silent frame or empty band changes all its features.
	RobustScaling bool `json:"robust_scaling,omitzero"`
}

// Default returns the settings of the DCASE task 4 baseline, with the given number of mel bands.
func Default(bands int) Settings {
	return Settings{Rate: 16000, ClipSamples: 160000, Hop: 256, Window: 2048, Bands: bands}
}

// Validate checks settings that came from a file.
func (s Settings) Validate() error {
	for _, limit := range []struct {
		name             string
		value, low, high int
	}{
		{"sampling rate", s.Rate, 1000, 1_000_000},
		{"clip length in samples", s.ClipSamples, graph.MaxWindow, 1 << 22},
		{"hop", s.Hop, 16, graph.MaxWindow},
		{"window", s.Window, graph.MinWindow, graph.MaxWindow},
		{"number of mel bands", s.Bands, 1, graph.MaxBands},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return fmt.Errorf("the %s is %d, outside %d to %d", limit.name, limit.value, limit.low, limit.high)
		}
	}
	return nil
}

// Frames is the number of feature frames in a clip.
func (s Settings) Frames() int { return s.ClipSamples/s.Hop + 1 }

// Row describes the features of one clip of the audio, whose samples are multiplied by gain.
func (s Settings) Row(clip int, gain float32, r Resolution) graph.MelRow {
	window := 2 * math.RoundToEven(r.Window/2)
	return graph.MelRow{
		Clip: float32(clip), Gain: gain, Rate: float32(r.Rate), Octaves: float32(r.Semitones / 12),
		Window: float32(min(max(window, graph.MinWindow), graph.MaxWindow)),
	}
}
