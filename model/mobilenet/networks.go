package mobilenet

import (
	"slices"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model/family"
)

// A project has released checkpoints of several widths. Blocks count from 0.
type project struct {
	prefix                    string // of the checkpoints' keys
	frontEnd                  features.FrontEnd
	halveTime, halveFrequency []int
}

var (
	// EfficientAT also halves time in blocks 6 and 12. Without that, a frame comes every 80 ms in place of 320.
	efficientAT   = project{"features.", features.EfficientAT, []int{1, 3}, []int{1, 3, 6, 12}}
	pretrainedSED = project{"model.frame_mn.features.", features.PretrainedSED, []int{1}, []int{1, 2, 5, 7, 10, 14}}
)

type release struct {
	name string
	project
	tenths int // of the full width
}

var releases = []release{
	{"mn04_as", efficientAT, 4}, {"mn05_as", efficientAT, 5}, {"mn10_as", efficientAT, 10},
	{"frame_mn06", pretrainedSED, 6}, {"frame_mn10", pretrainedSED, 10},
}

// large is MobileNetV3-Large at its full width.
var large = []struct {
	kernel, expanded, channels int
	gated                      bool
}{
	{3, 16, 16, false}, {3, 64, 24, false}, {3, 72, 24, false}, {5, 72, 40, true}, {5, 120, 40, true}, {5, 120, 40, true},
	{3, 240, 80, false}, {3, 200, 80, false}, {3, 184, 80, false}, {3, 184, 80, false}, {3, 480, 112, true}, {3, 672, 112, true},
	{5, 672, 160, true}, {5, 960, 160, true}, {5, 960, 160, true},
}

const stemChannels, topExpansion, squeezeRatio, firstHardSwish = 16, 6, 4, 6

// The top knows what sounds, but hardly when. These earlier blocks supply that.
var tapped = []int{5, 11}

// Networks lists those whose backbones have been released. They are of no use without their checkpoints: see [Import].
func Networks() (networks []family.Network) {
	for _, r := range releases {
		networks = append(networks, r.network())
	}
	return networks
}

func (r release) network() family.Network {
	scaled := func(channels int) int { return inOctets(channels * r.tenths) }
	e, in := &Encoder{Stem: scaled(stemChannels), StemStride: Stride{2, 2}, Head: headChannels}, scaled(stemChannels)
	for i, row := range large {
		b := Block{Kernel: row.kernel, Channels: scaled(row.channels), Stride: Stride{1, 1}, HardSwish: i >= firstHardSwish, Tapped: slices.Contains(tapped, i)}
		if scaled(row.expanded) != in {
			b.Expanded = scaled(row.expanded)
		}
		if row.gated {
			b.Squeezed = inOctets(10 * b.Expanded / squeezeRatio)
		}
		if slices.Contains(r.halveTime, i) {
			b.Stride.Time = 2
		}
		if slices.Contains(r.halveFrequency, i) {
			b.Stride.Frequency = 2
		}
		e.Blocks, in = append(e.Blocks, b), b.Channels
	}
	e.Top = topExpansion * in
	return family.Network{Name: r.name, Features: r.frontEnd.Settings(), Encoder: e, GRUUnits: gruUnits, GRULayers: gruLayers}
}

// inOctets rounds tenths of a channel to the nearest multiple of 8 channels, or up where that would lose over a tenth.
func inOctets(tenths int) int {
	const octet = 10 * graph.Octet
	rounded := (tenths + octet/2) / octet * octet
	if 10*rounded < 9*tenths {
		rounded += octet
	}
	return rounded / 10
}
