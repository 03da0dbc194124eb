// Package mobilenet is the family of networks with a frozen MobileNetV3 (Howard et al., 2019) that was trained on
// AudioSet (Schmid et al., 2023), and a small head on the features of several of its layers.
package mobilenet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model/family"
)

// Family lists none of the [Networks], since they cannot be trained from scratch.
var Family = family.Family{
	Key: "mobilenet", Empty: func() family.Encoder { return &Encoder{} }, Networks: func() []family.Network { return nil },
}

// Encoder describes the backbone, and the head's layer before the GRU.
type Encoder struct {
	Stem       int     `json:"stem"` // channels
	StemStride Stride  `json:"stem_stride"`
	Blocks     []Block `json:"blocks"`
	Top        int     `json:"top"`  // channels, whose means over the bands go to the head
	Head       int     `json:"head"` // channels that enter the GRU
	// Tuned is the number of last blocks whose 1×1 layers and gates are trained, along with the top. 0 trains only the head.
	// It matters only in training, so a model file leaves it out.
	Tuned int `json:"-"`
}

// Block is an inverted residual block.
type Block struct {
	Kernel    int    `json:"kernel"`
	Expanded  int    `json:"expanded,omitzero"` // channels; 0 filters the input as it is
	Squeezed  int    `json:"squeezed,omitzero"` // channels of the gate; 0 has none
	Channels  int    `json:"channels"`
	Stride    Stride `json:"stride"`
	HardSwish bool   `json:"hard_swish,omitzero"` // else ReLU
	Tapped    bool   `json:"tapped,omitzero"`     // the head sees all bands of its output
}

// Stride is how many positions a convolution advances.
type Stride struct {
	Time      int `json:"time"`
	Frequency int `json:"frequency"`
}

func (e *Encoder) strides() []Stride {
	strides := []Stride{e.StemStride}
	for _, b := range e.Blocks {
		strides = append(strides, b.Stride)
	}
	return strides
}

// TimeStride implements [family.Encoder].
func (e *Encoder) TimeStride() int {
	product := 1
	for _, s := range e.strides() {
		product *= s.Time
	}
	return product
}

// OutputFrames implements [family.Encoder]. The last frame may reach past the clip's end.
func (e *Encoder) OutputFrames(frames int) int { return (frames-1)/e.TimeStride() + 1 }

// Width is the number of features that the backbone gives for a frame of so many bands.
func (e *Encoder) Width(bands int) int {
	width, bands := e.Top, (bands-1)/e.StemStride.Frequency+1
	for _, b := range e.Blocks {
		if bands = (bands-1)/b.Stride.Frequency + 1; b.Tapped {
			width += bands * b.Channels
		}
	}
	return width
}

// Validate implements [family.Encoder].
func (e *Encoder) Validate(_, bands int) error {
	const maxBlocks, maxTimeStride, maxWidth = 32, 64, 1 << 16
	if len(e.Blocks) > maxBlocks {
		return fmt.Errorf("a network has at most %d blocks", maxBlocks)
	}
	if e.Tuned < 0 || e.Tuned > len(e.Blocks) {
		return fmt.Errorf("0 to %d blocks can be fine-tuned, not %d", len(e.Blocks), e.Tuned)
	}
	if slices.ContainsFunc(e.strides(), func(s Stride) bool { return !family.Within(s.Time, 2) || !family.Within(s.Frequency, 2) }) {
		return errors.New("a stride is 1 or 2")
	}
	widths, isTapped := []int{e.Stem, e.Top, e.Head}, false
	for _, b := range e.Blocks {
		if b.Kernel != 3 && b.Kernel != 5 {
			return fmt.Errorf("a depthwise kernel is 3 or 5 wide, not %d", b.Kernel)
		}
		if isTapped && b.Stride.Time > 1 {
			return errors.New("a block that the head sees comes after every stride over time")
		}
		widths, isTapped = append(widths, b.Channels, cmp.Or(b.Expanded, graph.Octet), cmp.Or(b.Squeezed, graph.Octet)), isTapped || b.Tapped
	}
	for _, width := range widths {
		if err := family.ValidateWidth(width, family.MaxChannels); err != nil {
			return err
		}
	}
	if e.TimeStride() > maxTimeStride || e.Width(bands) > maxWidth {
		return fmt.Errorf("an output frame has at most %d frames and %d features", maxTimeStride, maxWidth)
	}
	return nil
}

// ValidatePortable implements [family.Encoder].
func (e *Encoder) ValidatePortable() error { return nil }
