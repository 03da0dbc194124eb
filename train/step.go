package train

import (
	"cmp"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// AdamW's constants.
const beta1, beta2, adamEpsilon = 0.9, 0.999, 1e-8

// What comes before the names of a network's tensors in a checkpoint.
const studentPrefix, teacherPrefix, meanPrefix, variancePrefix = "student.", "teacher.", "adamw.mean.", "adamw.variance."

// A step is one whole update, from waveforms to the teacher's new weights. It is recorded once, then replayed.
type step struct {
	layout
	config Config
	spec   model.Spec
	graph  *graph.Graph

	student, teacher *model.Network                                        // some methods have no teacher
	forward          func(*model.Network, nn.Tensor, nn.Pass) model.Output // with the chosen pooling
	studentHasRun    bool
	views            []view
	preparations     []func(*turn)
	terms            []lossTerm
	loss, gradient   nn.Tensor
	sums             nn.Tensor  // of each term, over the steps since the host last cleared them
	state            nn.Buffers // all that the next step depends on

	// The inputs, beside those of the views and the method.
	labels                         labels
	audio, dropoutKey, ramp, rates nn.Tensor
}

// A lossTerm is a part of the loss, before its weight.
type lossTerm struct {
	name  string
	value nn.Tensor
}

// recordStep records the step for batches that are drawn in the given layout.
func recordStep(c Config, spec model.Spec, drawn layout) *step {
	s := declareStep(c, spec, drawn)
	methods[c.Method].record(s)
	s.recordSums()
	s.recordUpdate()
	return s
}

func declareStep(c Config, spec model.Spec, drawn layout) *step {
	g, l, classes := graph.New(), drawn.times(methods[c.Method].copies), len(spec.Classes)
	s := &step{
		layout: l, config: c, spec: spec, graph: g,
		student:    spec.Declare(g, true),
		forward:    (*model.Network).Forward,
		audio:      g.Input(graph.Int16, l.clips(), spec.Features.ClipSamples),
		labels:     labels{clips: g.Input(graph.Float32, l.labelled(), 1, classes)},
		dropoutKey: g.Input(graph.Int32, 2),
		ramp:       g.Input(graph.Float32, 1),
		rates:      g.Input(graph.Float32, graph.AdamWRatesSize),
	}
	if c.LinearPooling {
		s.forward = (*model.Network).ForwardLinear
	}
	if l.strong > 0 {
		s.labels.frames = g.Input(graph.Float32, l.strong, spec.Frames(), classes)
	}
	return s
}

// kept is the network that becomes the model.
func (s *step) kept() *model.Network { return cmp.Or(s.teacher, s.student) }

// recordSums keeps the losses on the device, so that the host need not wait for each step.
func (s *step) recordSums() {
	s.sums = s.graph.State(graph.Float32, len(s.terms))
	for i, t := range s.terms {
		sum := s.sums.Slice(i, i+1)
		sum.Assign(sum.Add(t.value.Detach()))
	}
}

func (s *step) recordUpdate() {
	parameters := s.student.Parameters
	moment := func(prefix string) nn.Buffer {
		return nn.Buffer{Prefix: prefix, Layout: parameters, Flat: s.graph.State(graph.Float32, parameters.Flat().Size())}
	}
	mean, variance := moment(meanPrefix), moment(variancePrefix)
	s.gradient = s.graph.Gradient(s.loss, parameters)
	update := graph.AdamW{
		Beta1: beta1, Beta2: beta2, Epsilon: adamEpsilon, WeightDecay: s.config.WeightDecay,
		Rates: s.rates, Gradients: s.gradient,
		Weights: parameters.Flat(), Mean: mean.Flat, Variance: variance.Flat,
	}
	s.state = append(s.student.Buffers().Under(studentPrefix), mean, variance)
	if s.teacher != nil {
		update.Average = s.teacher.Parameters.Flat()
		s.state = append(s.state, s.teacher.Buffers().Under(teacherPrefix)...)
	}
	s.graph.Optimise(update)
}
