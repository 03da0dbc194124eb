package model

import (
	"errors"
	"fmt"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
)

// Design is an EffiCRNN as a table: convolutional stages, then a GRU. It is stored in a model file.
type Design struct {
	Name       string  `json:"name"`
	Stem       int     `json:"stem"` // channels
	StemStride Stride  `json:"stem_stride"`
	Stages     []Stage `json:"stages"`
	Head       int     `json:"head"` // channels that enter the GRU
	GRUUnits   int     `json:"gru_units"`
	GRULayers  int     `json:"gru_layers"`
}

// Stage is a run of like blocks. The first has a 3×3 kernel and the stride; the others span frequency alone.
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

var (
	halveNothing   = Stride{Time: 1, Frequency: 1}
	halveFrequency = Stride{Time: 1, Frequency: 2}
	halveBoth      = Stride{Time: 2, Frequency: 2}
)

var catalogue = []Spec{
	{
		Features: features.Default(128),
		Design: Design{
			Name: "efficrnn", Stem: 16, StemStride: halveNothing, Head: 128, GRUUnits: 128, GRULayers: 2,
			Stages: []Stage{
				{Fused: true, Expansion: 1, Channels: 24, Stride: halveBoth, Blocks: 2},
				{Fused: true, Expansion: 4, Channels: 32, Stride: halveBoth, Blocks: 4},
				{Fused: true, Expansion: 4, Channels: 48, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 64, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 128, Stride: halveFrequency, Blocks: 4},
				{Expansion: 4, Channels: 128, Stride: halveFrequency, Blocks: 4},
			},
		},
	},
	{
		Features: features.Default(64),
		Design: Design{
			Name: "efficrnn-tiny", Stem: 16, StemStride: halveBoth, Head: 64, GRUUnits: 64, GRULayers: 1,
			Stages: []Stage{
				{Fused: true, Expansion: 1, Channels: 24, Stride: halveBoth, Blocks: 1},
				{Fused: true, Expansion: 2, Channels: 32, Stride: halveFrequency, Blocks: 1},
				{Expansion: 4, Channels: 48, Stride: halveFrequency, Blocks: 1},
				{Expansion: 4, Channels: 64, Stride: halveFrequency, Blocks: 2},
			},
		},
	},
}

// Limits on a design, far above real use.
const (
	maxChannels  = 4096
	maxStages    = 16
	maxBlocks    = 32
	maxExpansion = 16
	maxGRULayers = 8
)

// timeStride is the number of feature frames in an output frame.
func (d Design) timeStride() int {
	stride := d.StemStride.Time
	for _, s := range d.Stages {
		stride *= s.Stride.Time
	}
	return stride
}

func (d Design) validate() error {
	if len(d.Stages) > maxStages || !within(d.GRULayers, maxGRULayers) {
		return fmt.Errorf("a network has at most %d stages, and 1 to %d GRU layers", maxStages, maxGRULayers)
	}
	widths, strides := []int{d.Stem, d.Head, d.GRUUnits}, []Stride{d.StemStride}
	for _, s := range d.Stages {
		if !within(s.Expansion, maxExpansion) || !within(s.Blocks, maxBlocks) {
			return fmt.Errorf("a stage has an expansion of 1 to %d, and 1 to %d blocks", maxExpansion, maxBlocks)
		}
		widths, strides = append(widths, s.Channels), append(strides, s.Stride)
	}
	for _, width := range widths {
		if !within(width, maxChannels) || width%graph.Octet != 0 {
			return fmt.Errorf("a layer's width is a multiple of %d up to %d, not %d", graph.Octet, maxChannels, width)
		}
	}
	for _, s := range strides {
		if !within(s.Time, 2) || !within(s.Frequency, 2) {
			return errors.New("a stride is 1 or 2")
		}
	}
	return nil
}

func within(n, most int) bool { return n >= 1 && n <= most }
