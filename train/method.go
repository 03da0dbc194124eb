package train

import (
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// A method records its passes and the terms of its loss, in the vocabulary of this file.
type method struct {
	record func(*step)
	copies layout // how often the step holds each clip that is drawn, by part
}

var once = layout{1, 1, 1}

var methods = map[string]method{
	"resct":        {resct, once},
	"supervised":   {supervisedOnly, layout{strong: 1, weak: 1}},
	"mean-teacher": {func(s *step) { meanTeacher(s, s.plainView(), 1) }, once},
	"uda":          {uda, once},
	"fixmatch":     {fixMatch, once},
	"ict":          {ict, once},
	"sct":          {sct, once},
	"rct":          {rct, layout{rctCopies, rctCopies, rctCopies}},
}

// A view is the features of a run of the batch's clips.
type view struct {
	features.View
	span
	mix    features.Mix
	policy features.Policy
}

// strongView is all clips, each at a random resolution.
func (s *step) strongView() view {
	return s.view(s.all(), s.newMix(s.all()), s.config.policy(s.config.StrongView), s.config.Distortion)
}

// weakView is the unlabelled clips again, at milder resolutions.
func (s *step) weakView() view {
	return s.view(s.unlabeledPart(), s.newMix(s.unlabeledPart()), s.config.policy(s.config.WeakView), features.Distortion{})
}

// plainView is all clips at the reference resolution.
func (s *step) plainView() view {
	return s.view(s.all(), s.newMix(s.all()), s.config.policy(Switches{}), s.config.Distortion)
}

func (s *step) newMix(rows span) features.Mix { return features.NewMix(s.graph, rows.from, rows.to) }

func (s *step) view(rows span, mix features.Mix, policy features.Policy, d features.Distortion) view {
	v := view{s.spec.Features.RecordDistorted(s.audio, rows.size(), mix, d), rows, mix, policy}
	s.views = append(s.views, v)
	return v
}

// labels are the targets of the labelled clips.
type labels struct {
	frames nn.Tensor // [strong clip, frame, class]; nil if there are none
	clips  nn.Tensor // [labelled clip, 1, class]: frame-labelled clips give clip labels too
}

// labelsOf returns the labels as a view mixes them.
func (s *step) labelsOf(v view) labels {
	y := labels{clips: v.mix.Labels(s.labels.clips)}
	if s.strong > 0 {
		y.frames = v.mix.Labels(s.labels.frames)
	}
	return y
}

// askStudent records a pass with dropout and a gradient. Only the first updates the running statistics.
func (s *step) askStudent(x nn.Tensor) model.Output {
	statistics := graph.Batch
	if !s.studentHasRun {
		statistics, s.studentHasRun = graph.BatchUpdating, true
	}
	return s.forward(s.student, x, s.droppingOut(statistics))
}

// askTeacher records the teacher's pass, and so gives the method a teacher.
func (s *step) askTeacher(x nn.Tensor) model.Output {
	s.teacher = s.spec.Declare(s.graph, false)
	return s.forward(s.teacher, x, s.droppingOut(graph.BatchUpdating))
}

// askFrozenStudent records a pass on batch statistics, with no dropout, gradient or update.
func (s *step) askFrozenStudent(x nn.Tensor) (answer model.Output) {
	s.graph.WithoutGradient(func() {
		answer = s.forward(s.student, x, nn.Pass{Statistics: graph.Batch, DropoutKey: s.dropoutKey})
	})
	return answer
}

func (s *step) droppingOut(statistics graph.Statistics) nn.Pass {
	return nn.Pass{Statistics: statistics, DropoutRate: float32(s.config.Dropout), DropoutKey: s.dropoutKey}
}

// supervise adds L_sup to the loss.
func (s *step) supervise(student model.Output, y labels) {
	loss := losses[s.config.Loss]
	total := loss(clips(student.Slice(0, s.labelled())), y.clips)
	if s.strong > 0 {
		total = total.Add(loss(frames(student.Slice(0, s.strong)), y.frames))
	}
	s.minimise("supervised", total)
}

// minimise adds a term to the loss.
func (s *step) minimise(name string, value nn.Tensor) { s.addTerm(lossTerm{name, value}, value) }

// minimiseRamped adds a term whose weight is a share of r(t), which rises over the warm-up.
func (s *step) minimiseRamped(name string, share float32, value nn.Tensor) {
	s.addTerm(lossTerm{name, value}, value.Mul(s.ramp.Scale(share)))
}

func (s *step) addTerm(t lossTerm, weighted nn.Tensor) {
	s.terms, s.loss = append(s.terms, t), sum(s.loss, weighted)
}

// beforeEachStep registers the host's part of a method, which draws and fills the method's own inputs.
func (s *step) beforeEachStep(prepare func(*turn)) { s.preparations = append(s.preparations, prepare) }
