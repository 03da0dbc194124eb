package report

import (
	"fmt"
	"math"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// These limits on what a report scores keep it quick. DESED's validation set is within both limits.
var (
	mostSeconds = 4 * 3600.0
	mostScores  = 1e7 // frames times classes
)

const excerptClips = 6 // the length of a sample's excerpts of long recordings

// A piece is a validation recording, or a stretch of one.
type piece struct {
	recording int
	from, to  float64 // in seconds
}

func (p piece) seconds() float64 { return p.to - p.from }

// split cuts a piece into equal ones, each no more than slightly longer than seconds.
func (p piece) split(seconds float64) (pieces []piece) {
	const slack = 0.05
	n := max(math.Ceil(p.seconds()/seconds-slack), 1)
	for i := 0.0; i < n; i++ {
		pieces = append(pieces, piece{p.recording, p.from + p.seconds()*i/n, p.from + p.seconds()*(i+1)/n})
	}
	return pieces
}

func (p piece) samples(v dataset.Validation, rate int) []float32 {
	r := v.Recordings[p.recording]
	at := func(seconds float64) int { return min(int(math.Round(seconds*float64(rate))), r.Len()) }
	return r.Excerpt(at(p.from), at(p.to))
}

// A sample is the part of the validation set that is scored.
type sample struct {
	pieces         []piece
	isWhole        bool
	seconds, total float64
}

// limitFor is the most seconds that a model is scored on.
func limitFor(m *model.Model) float64 {
	framesPerSecond := float64(m.Features.Rate) / float64(m.FrameSamples())
	return min(mostSeconds, mostScores/framesPerSecond/float64(len(m.Classes)))
}

// newSample takes all recordings or, if they exceed the limit, evenly spread excerpts.
func newSample(recordings []dataset.Recording, limit, excerptSeconds float64) sample {
	var s sample
	var excerpts []piece
	for i, r := range recordings {
		whole := piece{i, 0, r.Duration}
		s.pieces, excerpts, s.total = append(s.pieces, whole), append(excerpts, whole.split(excerptSeconds)...), s.total+r.Duration
	}
	if s.isWhole = s.total <= limit; s.isWhole {
		s.seconds = s.total
		return s
	}
	s.pieces = nil
	passed := 0.0
	for _, p := range excerpts {
		if s.seconds <= passed*limit/s.total {
			s.pieces, s.seconds = append(s.pieces, p), s.seconds+p.seconds()
		}
		passed += p.seconds()
	}
	return s
}

// labels returns the name under which a piece is scored, and its labels.
func (s sample) labels(p piece, v dataset.Validation) (string, []metrics.Mark) {
	name := v.Recordings[p.recording].Name
	all := v.Reference().Labels(name)
	if s.isWhole {
		return name, all
	}
	var kept []metrics.Mark
	for _, m := range all {
		for _, e := range within([]metrics.Event{m.Event}, p.from, p.to) {
			kept = append(kept, metrics.Mark{Event: e, Value: m.Value})
		}
	}
	return fmt.Sprint(name, " ", p.from), kept
}
