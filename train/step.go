package train

import (
	"slices"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A method records its passes and the terms of its loss.
var methods = map[string]func(*step){"resct": resct}

// AdamW's constants.
const beta1, beta2, adamEpsilon = 0.9, 0.999, 1e-8

// A step is one whole update, from waveforms to the teacher's new weights. It is recorded once, then replayed.
type step struct {
	layout
	config Config
	spec   model.Spec
	graph  *graph.Graph

	student, teacher *model.Network
	views            []view
	terms            []lossTerm
	loss, gradient   nn.Tensor
	sums             nn.Tensor  // of each term, over the steps since the host last cleared them
	state            nn.Buffers // all that the next step depends on

	// The inputs, beside those of the views.
	audio, frameLabels, clipLabels nn.Tensor
	dropoutKey, ramp, rates        nn.Tensor
}

// A view is the features of a run of the batch's clips.
type view struct {
	features.View
	mix      features.Mix
	from, to int
	policy   features.Policy
}

// A lossTerm is a part of the loss, before its weight.
type lossTerm struct {
	name  string
	value nn.Tensor
}

func recordStep(c Config, spec model.Spec, l layout) *step {
	g, classes := graph.New(), len(spec.Classes)
	s := &step{
		layout: l, config: c, spec: spec, graph: g,
		student:    spec.Declare(g, true),
		teacher:    spec.Declare(g, false),
		audio:      g.Input(graph.Int16, l.clips(), spec.Features.ClipSamples),
		clipLabels: g.Input(graph.Float32, l.labelled(), 1, classes),
		dropoutKey: g.Input(graph.Int32, 2),
		ramp:       g.Input(graph.Float32, 1),
		rates:      g.Input(graph.Float32, graph.AdamWRatesSize),
	}
	if l.strong > 0 {
		s.frameLabels = g.Input(graph.Float32, l.strong, spec.Frames(), classes)
	}
	methods[c.Method](s)
	s.recordSums()
	s.recordUpdate()
	return s
}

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
	mean, variance := moment("adamw.mean."), moment("adamw.variance.")
	s.gradient = s.graph.Gradient(s.loss, parameters)
	s.graph.Optimise(graph.AdamW{
		Beta1: beta1, Beta2: beta2, Epsilon: adamEpsilon, WeightDecay: s.config.WeightDecay,
		Rates: s.rates, Gradients: s.gradient,
		Weights: parameters.Flat(), Mean: mean.Flat, Variance: variance.Flat,
		Average: s.teacher.Parameters.Flat(),
	})
	s.state = slices.Concat(s.student.Buffers().Under(studentPrefix), s.teacher.Buffers().Under(teacherPrefix), nn.Buffers{mean, variance})
}

const studentPrefix, teacherPrefix = "student.", "teacher."

// What follows is the vocabulary of methods.

// view records mixed features of the clips from (included) to (excluded), each at a resolution that the policy draws.
func (s *step) view(from, to int, policy features.Policy) view {
	mix := features.NewMix(s.graph, from, to)
	v := view{s.spec.Features.Record(s.audio, to-from, mix), mix, from, to, policy}
	s.views = append(s.views, v)
	return v
}

// learning is the pass that drops out and updates the running statistics.
func (s *step) learning() nn.Pass {
	return nn.Pass{Statistics: graph.BatchUpdating, DropoutRate: float32(s.config.Dropout), DropoutKey: s.dropoutKey}
}

// frozenStudent is the student's answer on batch statistics, with no dropout, gradient or update.
func (s *step) frozenStudent(v view) (answer model.Output) {
	s.graph.WithoutGradient(func() {
		answer = s.student.Forward(v.Features, nn.Pass{Statistics: graph.Batch, DropoutKey: s.dropoutKey})
	})
	return answer
}

// supervised is L_sup, for a batch that was mixed by mix. Frame-labelled clips give clip labels too.
func (s *step) supervised(o model.Output, mix features.Mix) nn.Tensor {
	loss := losses[s.config.Loss]
	total := loss(clips(o.Slice(0, s.labelled())), mix.Labels(s.clipLabels))
	if s.strong > 0 {
		total = total.Add(loss(frames(o.Slice(0, s.strong)), mix.Labels(s.frameLabels)))
	}
	return total
}

// minimise adds a term to the loss.
func (s *step) minimise(name string, value nn.Tensor) { s.addTerm(lossTerm{name, value}, value) }

// minimiseRamped adds a term whose weight r(t) rises over the warm-up.
func (s *step) minimiseRamped(name string, value nn.Tensor) {
	s.addTerm(lossTerm{name, value}, value.Mul(s.ramp))
}

func (s *step) addTerm(t lossTerm, weighted nn.Tensor) {
	if s.terms = append(s.terms, t); s.loss != nil {
		weighted = s.loss.Add(weighted)
	}
	s.loss = weighted
}
