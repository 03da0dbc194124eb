// Package family says what a family of networks supplies. Each family is a package beside this one, and a line in the
// list in package model.
package family

import (
	"fmt"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
)

// Family is a kind of encoder, and the built-in networks that have one.
type Family struct {
	Key      string           // names the description in a model file
	Empty    func() Encoder   // a description to read a file into
	Networks func() []Network // shares no memory with an earlier result
}

// Network is a built-in network.
type Network struct {
	Name                string
	Features            features.Settings
	Encoder             Encoder
	GRUUnits, GRULayers int
}

// Encoder describes the convolutional part of a network. A model file stores it as JSON. The arguments frames and bands
// are the size of one clip's features.
type Encoder interface {
	// Validate reports what is wrong with the description. The other methods are called only on a valid one.
	Validate(frames, bands int) error
	// ValidatePortable refuses a description that only a CPU could run.
	ValidatePortable() error
	// TimeStride is the number of feature frames in an output frame.
	TimeStride() int
	// OutputFrames is the number of output frames in a clip.
	OutputFrames(frames int) int
	// Declare adds the weights to a graph. The layer takes [clip, frame, band] to [clip, time, 1, channel].
	Declare(p nn.Params, frames, bands int) (layer nn.Layer, channels int)
}

// MaxChannels is the widest layer, far above real use.
const MaxChannels = 4096

// ValidateWidth refuses a number of channels or units that is above most, or that the kernels cannot handle.
func ValidateWidth(width, most int) error {
	if !Within(width, most) || width%graph.Octet != 0 {
		return fmt.Errorf("a layer's width is a multiple of %d up to %d, not %d", graph.Octet, most, width)
	}
	return nil
}

// Within reports whether n is from 1 to most.
func Within(n, most int) bool { return n >= 1 && n <= most }
