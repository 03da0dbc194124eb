package graphtest

import (
	"fmt"

	"github.com/resct/resct-gpu/graph"
)

// mobileNetCases cover a frozen MobileNetV3 and its front end.
func mobileNetCases() []Case {
	type shape = graph.Shape
	const unit = 1.0 / 32768
	return []Case{
		frozenBlock(graph.ReLU, filter(3, 3, 2, 2), shape{2, 21, 34, 8}, 24, 0),
		frozenBlock(graph.ReLU, filter(5, 5, 2, 2), shape{2, 23, 19, 16}, 32, 8),
		frozenBlock(graph.ReLU, filter(5, 5, 1, 1), shape{3, 13, 16, 16}, 48, 16),
		frozenBlock(graph.HardSwish, filter(3, 3, 1, 1), shape{2, 11, 8, 32}, 72, 0),
		frozenBlock(graph.HardSwish, filter(5, 5, 1, 2), shape{2, 9, 8, 48}, 272, 72),
		frozenBlock(graph.HardSwish, filter(5, 5, 1, 1), shape{2, 3, 2, 64}, 136, 40),
		{"frozen stem and first block", func(r *recorder) {
			r.graph.WithoutGradient(func() {
				features := r.input(graph.Float32, r.normal(2*37*56, 0.2, 3), 2, 37, 56, 1)
				x := r.convNorm(features, 8, filter(3, 3, 2, 2), graph.Running).Activate(graph.HardSwish)
				y := r.convNorm(x, 8, depthwise(filter(3, 3, 1, 1)), graph.Running).Activate(graph.ReLU)
				r.keep(r.convNorm(x.Add(r.convNorm(y, 8, graph.Pointwise, graph.Running)), 24, graph.Pointwise, graph.Running).Activate(graph.HardSwish).Mean(2))
			})
		}},
		convolution(depthwise(filter(3, 3, 2, 1)), shape{2, 15, 12, 8}, 8),
		{"concatenation", func(r *recorder) {
			r.differentiate(r.graph.Concat(r.activations(3, 29, 64), r.activations(3, 29, 96)), r.graph.Concat(r.activations(5, 8), r.activations(5, 7), r.activations(5, 3)))
		}},
		{"mel power", func(r *recorder) {
			r.keep(r.chirps(graph.Int16, 12800).Mel(r.melRows(
				graph.MelRow{Gain: unit, Rate: 30000, Window: 800}, graph.MelRow{Clip: 1, Gain: 2 * unit, Rate: 40000, Window: 1334, Octaves: -0.2},
			), 32000, 320, 128, true))
			r.keep(r.chirps(graph.Float32, 2305).Mel(r.melRows(
				graph.MelRow{Clip: 1, Gain: unit, Rate: 14000, Window: 400}, graph.MelRow{Gain: unit, Rate: 15000, Window: 64},
			), 16000, 77, 37, true))
		}},
	}
}

// frozenBlock is an inverted residual block whose normalisations and depthwise filter are not trained. It has a gate
// unless squeezed is 0.
func frozenBlock(a graph.Activation, f graph.Filter, in graph.Shape, wide, squeezed int) Case {
	return Case{fmt.Sprintf("frozen block with activation %d, %v on %v", a, f.Kernel, in), func(r *recorder) {
		x := r.parameter(0.2, 3, in...).As(graph.Half) // wide enough to reach both corners of hard swish
		y := r.frozenNorm(x, r.weight(wide, in[3]), graph.Pointwise).Activate(a)
		y = r.frozenNorm(y, r.state(0, 0.25, wide, f.Kernel.Area()), depthwise(f)).Activate(a)
		if squeezed > 0 {
			y = y.Excite(r.exciteWeights(wide, squeezed), graph.ReLU)
		}
		if y = r.frozenNorm(y, r.weight(in[3], wide), graph.Pointwise); f.Stride.Area() == 1 {
			y = x.Add(y)
		}
		r.differentiate(r.frozenNorm(y, r.weight(24, in[3]), graph.Pointwise).Activate(a).Mean(2))
	}}
}

func (r *recorder) frozenNorm(x, weight *graph.Tensor, f graph.Filter) *graph.Tensor {
	channels := weight.Shape[0]
	return x.ConvNorm(weight, f, graph.BatchNorm{
		Weight: r.state(1, 0.2, channels), Bias: r.state(0.3, 0.5, channels),
		RunningMean: r.state(0.2, 0.3, channels), RunningVariance: r.state(1, 0.1, channels), Epsilon: 1e-3,
	}, graph.Running)
}
