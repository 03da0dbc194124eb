//go:build cuda

package cuda

import "github.com/resct/resct-gpu/graph"

type extent = graph.Extent

// target mirrors Target in kernels/tiling.cuh.
type target struct {
	times, frequencies, channels, isFloat int32
	timePhases, frequencyPhases           int32
	data                                  pointer
}

func (t target) phases() int { return int(t.timePhases * t.frequencyPhases) }

// width is the number of channels when phases count as channels.
func (t target) width() int { return t.phases() * int(t.channels) }

// stencil is what the kernels see of a convolution or of its gradient by the input: at each position of a grid, a
// weighted sum over the taps and channels of a source.
type stencil struct {
	source                  source
	target                  target
	clips                   int
	groups                  int // the blocks on the diagonal of the weights, as a matrix from source channels to target columns
	kernel, stride, padding extent
	// weight maps a tap, a source channel and a phase and channel of the target to an index in the weight tensor, or
	// to padding.
	weight func(tap extent, in int, phase extent, out int) int
}

func (s stencil) grid() extent {
	t := s.target
	return extent{Time: ceilDiv(int(t.times), int(t.timePhases)), Frequency: ceilDiv(int(t.frequencies), int(t.frequencyPhases))}
}

func (s stencil) tap(index int) extent {
	return extent{Time: index / s.kernel.Frequency, Frequency: index % s.kernel.Frequency}
}

func (s stencil) phase(index int) extent {
	return extent{Time: index / int(s.target.frequencyPhases), Frequency: index % int(s.target.frequencyPhases)}
}

// weightAt is weight for a column of the target's width, with padding beyond the source's and the target's channels.
func (s stencil) weightAt(tap, in, column int) int32 {
	if tap >= s.kernel.Area() || in >= int(s.source.channels) || column >= s.target.width() {
		return padding
	}
	channels := int(s.target.channels)
	return int32(s.weight(s.tap(tap), in, s.phase(column/channels), column%channels))
}

// convolution is a filter with the shapes on its two sides.
type convolution struct {
	graph.Filter
	in, out graph.Shape
}

// newConvolution merges the axes that the filter does not tell apart, so that fewer tiles are ragged. A gate on
// either side tells clips apart.
func newConvolution(f graph.Filter, in, out *graph.Tensor, gated bool) convolution {
	merge := func(s graph.Shape) graph.Shape {
		clips, times, frequencies := s[0], s[1], s[2]
		if f.Kernel.Time != 1 || f.Stride.Time != 1 {
			return s
		}
		if f.Kernel.Frequency == 1 && f.Stride.Frequency == 1 {
			times, frequencies = times*frequencies, 1
		}
		if !gated {
			clips, times = 1, clips*times
		}
		return graph.Shape{clips, times, frequencies, s[3]}
	}
	return convolution{f, merge(in.Shape), merge(out.Shape)}
}

func (c convolution) groups() int { return max(c.Groups, 1) }

func (c convolution) weightIndex(tap extent, in, out int) int {
	if tap.Time < 0 || tap.Time >= c.Kernel.Time || tap.Frequency < 0 || tap.Frequency >= c.Kernel.Frequency {
		return padding
	}
	filter := out
	if !c.Depthwise {
		inputs := c.InputsPerOutput(c.in[3])
		if in/inputs != out/(c.out[3]/c.groups()) {
			return padding
		}
		filter = out*inputs + in%inputs
	}
	return filter*c.Kernel.Area() + tap.Frequency*c.Kernel.Time + tap.Time
}

func (l *lowering) target(t *graph.Tensor, shape graph.Shape, phases extent) target {
	s := l.stored(t, shape)
	return target{s.times, s.frequencies, s.channels, flag(s.kind >= floatSource), int32(phases.Time), int32(phases.Frequency), s.data}
}

var single = extent{Time: 1, Frequency: 1}

// forward is the convolution itself. If spread is set, a row may stand for several output positions.
func (l *lowering) forward(c convolution, in graph.Operand, out *graph.Tensor, spread bool) stencil {
	s := stencil{
		source: l.operand(in, c.in), target: l.target(out, c.out, single), clips: c.in[0], groups: c.groups(),
		kernel: c.Kernel, stride: c.Stride, padding: extent{Time: c.Kernel.Time / 2, Frequency: c.Kernel.Frequency / 2},
		weight: func(tap extent, in int, _ extent, out int) int { return c.weightIndex(tap, in, out) },
	}
	if c.in[3] != 1 || c.Kernel.Frequency > graph.Octet {
		return s
	}

	// A single channel would waste the tensor cores, so neighbouring frequencies pose as channels. An octet of them
	// may cover the taps of several outputs.
	phases := 1
	if spread && c.out[3]%graph.Octet == 0 {
		phases += (graph.Octet - c.Kernel.Frequency) / c.Stride.Frequency
	}
	s.source.kind, s.source.channels = unfoldedSource, int32((phases-1)*c.Stride.Frequency+c.Kernel.Frequency)
	s.kernel.Frequency, s.stride.Frequency, s.target.frequencyPhases = 1, phases*c.Stride.Frequency, int32(phases)
	s.weight = func(tap extent, in int, phase extent, out int) int {
		return c.weightIndex(extent{Time: tap.Time, Frequency: in - phase.Frequency*c.Stride.Frequency}, 0, out)
	}
	return s
}

// transposed is the gradient by the input. Input position q·stride + phase takes from output position q + d through
// the filter's tap phase + kernel/2 − d·stride.
func (l *lowering) transposed(c convolution, dOut graph.OutputGrad, dIn *graph.Tensor) stencil {
	reach := func(kernel, stride int) (before, taps int) {
		before = kernel / 2 / stride
		return before, before + 1 + (stride-1+kernel/2)/stride
	}
	s := stencil{source: l.outputGrad(dOut, c.out), target: l.target(dIn, c.in, c.Stride), clips: c.in[0], groups: 1, stride: single}
	if c.Stride == single { // else each phase has all the groups
		s.groups = c.groups()
	}
	s.padding.Time, s.kernel.Time = reach(c.Kernel.Time, c.Stride.Time)
	s.padding.Frequency, s.kernel.Frequency = reach(c.Kernel.Frequency, c.Stride.Frequency)
	before := s.padding
	s.weight = func(tap extent, out int, phase extent, in int) int {
		return c.weightIndex(extent{
			Time:      phase.Time + c.Kernel.Time/2 - (tap.Time-before.Time)*c.Stride.Time,
			Frequency: phase.Frequency + c.Kernel.Frequency/2 - (tap.Frequency-before.Frequency)*c.Stride.Frequency,
		}, in, out)
	}
	return s
}
