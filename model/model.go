// Package model describes the networks, forward only, and the file that holds a trained one.
package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/metrics"
)

// MaxClasses is the most classes that a model has.
const MaxClasses = 4096

// Spec is a network without its weights: what it hears, how it is built, and what it tells apart.
type Spec struct {
	Features features.Settings
	Design   Design
	Classes  []string
}

// Model is all that detection needs.
type Model struct {
	Spec
	Weights        nn.State
	Steps          int // of training
	PostProcessing metrics.PostProcessing
}

// Names lists the built-in networks.
func Names() (names []string) {
	for _, s := range catalogue() {
		names = append(names, s.Design.Name)
	}
	return names
}

// Named returns a built-in network, still without classes.
func Named(name string) (Spec, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Spec{}, fmt.Errorf("there is no network %q: choose one of %s", name, strings.Join(Names(), ", "))
	}
	return catalogue()[i], nil
}

// FrameSamples is the length of an output frame, in samples.
func (s Spec) FrameSamples() int { return s.Features.Hop * s.Design.timeStride() }

// Frames is the number of output frames in a clip. An EffiCRNN's last frame reaches past the clip's end. A CRNN leaves
// out the feature frames that fill no output frame, so it may stop less than one frame short of it.
func (s Spec) Frames() int {
	if s.Design.CRNN != nil {
		return s.Features.Frames() / s.Design.timeStride()
	}
	return (s.Features.Frames()-1)/s.Design.timeStride() + 1
}

// MutesSilence reports whether detection gives 0 for a frame whose samples are all 0. Training seldom hears a whole
// clip of them, so the network may say anything there. Models with the papers' scaling score them as the papers do.
func (s Spec) MutesSilence() bool { return s.Features.RobustScaling }

// Validate reports what is wrong with a spec, or keeps it from running on every backend.
func (s Spec) Validate() error {
	if err := s.validateForm(); err != nil {
		return err
	}
	if size := s.Declare(graph.New(), false).Parameters.Flat().Size(); size > maxParameters {
		return fmt.Errorf("a network has at most %d million parameters, not %d million", maxParameters/1_000_000, size/1_000_000)
	}
	return s.Design.validatePortable()
}

func (s Spec) validateForm() error {
	if !within(len(s.Classes), MaxClasses) {
		return fmt.Errorf("a model has 1 to %d classes, not %d", MaxClasses, len(s.Classes))
	}
	for i, class := range s.Classes {
		if class == "" || !utf8.ValidString(class) || strings.ContainsFunc(class, unicode.IsControl) || slices.Contains(s.Classes[:i], class) {
			return fmt.Errorf("the class name %.80q is empty, repeated or not plain text", class)
		}
	}
	if err := s.Features.Validate(); err != nil {
		return err
	}
	return s.Design.validate(s.Features)
}

// New returns an untrained model, with PyTorch's default initialisation and the default post-processing.
func New(s Spec, seed uint64) (*Model, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	weights := s.Declare(graph.New(), false).Initial(rand.New(rand.NewPCG(seed, 0)))
	return &Model{Spec: s, Weights: weights, PostProcessing: metrics.DefaultPostProcessing()}, nil
}

// Validate reports what is wrong with a model, its weights included. A model that only a CPU can run is valid.
func (m *Model) Validate() error {
	if err := m.validateForm(); err != nil {
		return err
	}
	if err := m.PostProcessing.Validate(m.Classes); err != nil {
		return err
	}
	err := m.Declare(graph.New(), false).Buffers().Check(m.Weights)
	if err != nil && m.Design.CRNN.attends() {
		return fmt.Errorf("%w (%s)", err, tiedToClip)
	}
	return err
}
