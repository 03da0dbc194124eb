// Package efficrnn is the family of the ResCT paper's network, made of EfficientNetV2's blocks (Tan and Le, 2021).
package efficrnn

import (
	"errors"
	"fmt"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/model/family"
)

// Family is the EffiCRNNs.
var Family = family.Family{Key: "efficrnn", Empty: func() family.Encoder { return &Encoder{} }, Networks: networks}

func networks() []family.Network {
	return []family.Network{
		{Name: "efficrnn", Features: features.Default(128), GRUUnits: 128, GRULayers: 2, Encoder: &Encoder{
			Stem: 16, StemStride: halveNothing, Head: 128,
			Stages: []Stage{
				{Fused: true, Expansion: 1, Channels: 24, Stride: halveBoth, Blocks: 2},
				{Fused: true, Expansion: 4, Channels: 32, Stride: halveBoth, Blocks: 4},
				{Fused: true, Expansion: 4, Channels: 48, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 64, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 128, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 128, Stride: halveFrequency, Blocks: 4},
			},
		}},
		{Name: "efficrnn-tiny", Features: features.Default(64), GRUUnits: 64, GRULayers: 1, Encoder: &Encoder{
			Stem: 16, StemStride: halveBoth, Head: 64,
			Stages: []Stage{
				{Fused: true, Expansion: 1, Channels: 24, Stride: halveBoth, Blocks: 1},
				{Fused: true, Expansion: 2, Channels: 32, Stride: halveFrequency, Blocks: 1},
				{Expansion: 4, Channels: 48, Stride: halveFrequency, Blocks: 1},
				{Expansion: 4, Channels: 64, Stride: halveFrequency, Blocks: 2},
			},
		}},
	}
}

// Encoder describes the convolutions of an EffiCRNN.
type Encoder struct {
	Stem       int     `json:"stem"` // channels
	StemStride Stride  `json:"stem_stride"`
	Stages     []Stage `json:"stages,omitzero"`
	Head       int     `json:"head"` // channels that enter the GRU
	// KeepsFrequency gives the head each position of frequency, and not their mean, so that it can tell sounds by pitch.
	KeepsFrequency bool `json:"keeps_frequency,omitzero"`
}

// Stage is a run of blocks of one kind. The first has a 3×3 kernel and the stride; the others span frequency alone.
type Stage struct {
	Fused     bool   `json:"fused"` // Fused-MBConv blocks, else MBConv
	Expansion int    `json:"expansion"`
	Channels  int    `json:"channels"`
	Stride    Stride `json:"stride"`
	Blocks    int    `json:"blocks"`
}

// Stride is how many positions a convolution advances.
type Stride struct {
	Time      int `json:"time"`
	Frequency int `json:"frequency"`
}

var halveNothing, halveFrequency, halveBoth = Stride{1, 1}, Stride{1, 2}, Stride{2, 2}

// TimeStride implements [family.Encoder].
func (e *Encoder) TimeStride() int {
	stride := e.StemStride.Time
	for _, s := range e.Stages {
		stride *= s.Stride.Time
	}
	return stride
}

// OutputFrames implements [family.Encoder]. The last frame reaches past the clip's end.
func (e *Encoder) OutputFrames(frames int) int { return (frames-1)/e.TimeStride() + 1 }

// Validate implements [family.Encoder].
func (e *Encoder) Validate(_, bands int) error {
	const maxStages, maxBlocks, maxExpansion = 16, 32, 16
	if len(e.Stages) > maxStages {
		return fmt.Errorf("a network has at most %d stages", maxStages)
	}
	widths, strides := []int{e.Stem, e.Head}, []Stride{e.StemStride}
	for _, s := range e.Stages {
		if !family.Within(s.Expansion, maxExpansion) || !family.Within(s.Blocks, maxBlocks) {
			return fmt.Errorf("a stage has an expansion of 1 to %d, and 1 to %d blocks", maxExpansion, maxBlocks)
		}
		widths, strides = append(widths, s.Channels), append(strides, s.Stride)
	}
	for _, width := range widths {
		if err := family.ValidateWidth(width, family.MaxChannels); err != nil {
			return err
		}
	}
	for _, s := range strides {
		if !family.Within(s.Time, 2) || !family.Within(s.Frequency, 2) {
			return errors.New("a stride is 1 or 2")
		}
	}
	if inputs := e.headInputs(bands); inputs > family.MaxChannels {
		return fmt.Errorf("a head that keeps frequency takes at most %d values, not %d", family.MaxChannels, inputs)
	}
	return nil
}

// headInputs is the number of values that the head takes for each frame.
func (e *Encoder) headInputs(bands int) int {
	channels, positions := e.Stem, (bands-1)/e.StemStride.Frequency+1
	for _, s := range e.Stages {
		channels, positions = s.Channels, (positions-1)/s.Stride.Frequency+1
	}
	if e.KeepsFrequency {
		return channels * positions
	}
	return channels
}

// ValidatePortable implements [family.Encoder].
func (e *Encoder) ValidatePortable() error {
	in := e.Stem
	for _, s := range e.Stages {
		if s.Blocks > 1 {
			in = max(in, s.Channels)
		}
		if in*s.Expansion > family.MaxChannels {
			return fmt.Errorf("a block expands to at most %d channels, not %d", family.MaxChannels, in*s.Expansion)
		}
		in = s.Channels
	}
	return nil
}
