package metrics

import (
	"fmt"
	"math"
)

// Boxes holds the settings of change-point sound event bounding boxes (cSEBB; Ebbers, Germain, Wichern and Le Roux,
// Interspeech 2024). Each box has fixed edges and one confidence, so a threshold selects events without moving them.
// It needs probabilities: a negative score counts as 0.
type Boxes struct {
	Step float64 `json:"step"` // seconds over which a rise or fall is measured
	// Two boxes merge when both peaks exceed the lowest score between them by less than Abs, and by a factor under Rel.
	// Zero sets no limit.
	Abs float64 `json:"abs,omitempty"`
	Rel float64 `json:"rel,omitempty"`
}

func (b Boxes) validate() error {
	if !isWindow(b.Step) {
		return fmt.Errorf("the cSEBB step must be 0.001 to %d seconds, not %g", maxWindowSeconds, b.Step)
	}
	if !(b.Abs >= 0 && b.Rel >= 0 && b.Abs+b.Rel > 0) || math.IsInf(b.Abs+b.Rel, 0) {
		return fmt.Errorf("cSEBB needs a positive, finite abs or rel, not %g and %g", b.Abs, b.Rel)
	}
	return nil
}

// String describes the settings for people.
func (b Boxes) String() string {
	s := fmt.Sprintf("cSEBB step %g s", b.Step)
	if b.Abs > 0 {
		s += fmt.Sprintf(" abs %g", b.Abs)
	}
	if b.Rel > 0 {
		s += fmt.Sprintf(" rel %g", b.Rel)
	}
	return s
}

// stretch is a candidate box or the gap between two.
type stretch struct {
	onset, offset   micros
	candidate       bool
	lowest, highest float64
	area            float64 // score × microseconds
}

// flatChange is the largest rise of the step response that still counts as none.
const flatChange = 5e-13

// findCandidates fills an empty slice with a track's alternating gaps and candidates.
// A candidate runs from a peak of the step response
// Δ(t) = mean score after t − mean score before t to its next trough, so it is a stretch where Δ does not rise.
// The slope of Δ follows from three scores, which spares running sums and their drift over long recordings.
func findCandidates(stretches []stretch, t track, stepSeconds float64) []stretch {
	if len(t.values) == 0 {
		return []stretch{{onset: t.end(), offset: t.end()}}
	}
	return extendCandidates(stretches, t, toMicros(stepSeconds/2), t.edges[0], t.end())
}

// extendCandidates continues the stretches from now, where they end, to at least until.
func extendCandidates(stretches []stretch, t track, half, now, until micros) []stretch {
	before, here, after := cursor{track: t}, cursor{track: t}, cursor{track: t}
	for now < until {
		past, pastEnd := before.at(now - half)
		score, scoreEnd := here.at(now)
		future, futureEnd := after.at(now + half)
		past, score, future = max(past, 0), max(score, 0), max(future, 0)
		next := min(pastEnd+half, scoreEnd, futureEnd-half)
		length := float64(next - now)

		candidate := (future-2*score+past)*length <= flatChange*float64(half)
		if n := len(stretches); n == 0 || stretches[n-1].candidate != candidate {
			stretches = append(stretches, stretch{onset: now, candidate: candidate, lowest: score})
		}
		s := &stretches[len(stretches)-1]
		s.offset, s.area = next, s.area+score*length
		s.lowest, s.highest = min(s.lowest, score), max(s.highest, score)
		now = next
	}
	return stretches
}

// The published method adds a microsecond to each length when there are several candidates. Scores depend on it,
// because it orders boxes of equal mean.
const boxPadding micros = 1

// merge joins candidates across shallow gaps. The result is each box's mean score inside it, and -Inf elsewhere.
// It takes over the memory of out.
func (b Boxes) merge(out track, stretches []stretch) track {
	var padding micros
	if len(stretches) > 3 || len(stretches) == 3 && stretches[0].candidate {
		padding = boxPadding
	}
	out.edges, out.values = append(out.edges[:0], stretches[0].onset), out.values[:0]
	for i := 0; i < len(stretches); i++ {
		box := stretches[i]
		if !box.candidate {
			out.extend(box.offset, never)
			continue
		}
		for ; i+2 < len(stretches) && b.bridges(box, stretches[i+1], stretches[i+2]); i += 2 {
			box = box.join(stretches[i+1], stretches[i+2])
		}
		out.extend(box.offset, box.mean(padding))
	}
	return out
}

// join extends a box over a gap and a candidate. Its peak becomes the candidate's, by which the next gap is judged.
func (s stretch) join(gap, next stretch) stretch {
	next.onset, next.area = s.onset, s.area+(gap.area+next.area)
	return next
}

func (s stretch) mean(padding micros) float64 { return s.area / float64(s.offset-s.onset+padding) }

func (b Boxes) bridges(box, gap, next stretch) bool {
	const floor = 0.001 // keeps the ratio of two tiny scores near 1
	peak, trough := max(box.highest, next.highest)+floor, gap.lowest+floor
	return (b.Abs == 0 || peak-trough < b.Abs) && (b.Rel == 0 || peak/trough < b.Rel)
}
