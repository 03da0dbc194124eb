// Package method holds the training methods and the supervised losses, each in a short file that follows its
// equations. A program adds its own with [Register] and [RegisterLoss].
//
// In the equations, f is the student, g the teacher, x the clips, u the unlabelled ones among them and y the labels.
// L_sup is the supervised loss, and r(t) a weight that rises over the warm-up.
package method

import (
	"maps"
	"slices"
)

// A Method is a way to learn from a batch.
type Method struct {
	// Record adds the passes and the terms of the loss to a step. It is called once for a whole run.
	Record func(*Step)
	// Copies is how many rows of the batch each drawn clip gets, by part. The zero value means one of each.
	// A method that asks for more makes the copies in [Step.BeforeEachStep].
	Copies Layout
}

var methods = map[string]Method{
	"resct":         {Record: resct},
	"supervised":    {Record: supervised, Copies: Layout{Strong: 1, Weak: 1}},
	"mean-teacher":  {Record: func(s *Step) { MeanTeacher(s, s.PlainView(), 1) }},
	"uda":           {Record: uda},
	"fixmatch":      {Record: fixMatch},
	"self-training": {Record: selfTraining},
	"ict":           {Record: ict},
	"sct":           {Record: sct},
	"rct":           {Record: rct, Copies: Layout{rctCopies, rctCopies, rctCopies}},
}

var losses = map[string]Loss{"bce": Prediction.Entropy, "afl": afl, "cre": cre}

// Names lists the methods.
func Names() []string { return slices.Sorted(maps.Keys(methods)) }

// Losses lists the supervised losses.
func Losses() []string { return slices.Sorted(maps.Keys(losses)) }

// Register adds a choice to the setting "method". Call it from an init function. It panics if the name is taken.
func Register(name string, m Method) { register(methods, name, m) }

// RegisterLoss is [Register] for the setting "loss".
func RegisterLoss(name string, loss Loss) { register(losses, name, loss) }

func register[T any](table map[string]T, name string, value T) {
	if _, taken := table[name]; taken {
		panic("method: " + name + " is already registered")
	}
	table[name] = value
}
