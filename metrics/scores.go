package metrics

import (
	"errors"
	"fmt"
	"math"

	"gorgonia.org/tensor"
)

// Scores holds the frame scores of one recording. A higher score means more confidence; -Inf means never.
type Scores struct {
	Classes []string
	Edges   []float64   // frame i lasts from Edges[i] to Edges[i+1], in seconds
	Values  [][]float64 // Values[class][frame]
}

// NewScores copies a frames × classes tensor of float32. There is one more edge than there are frames.
func NewScores(classes []string, edges []float64, values *tensor.Dense) (*Scores, error) {
	shape := values.Shape()
	if values.Dtype() != tensor.Float32 || len(shape) != 2 || shape[1] != len(classes) {
		return nil, fmt.Errorf("scores must be frames × %d classes of float32, not %v of %v", len(classes), shape, values.Dtype())
	}
	data := values.Materialize().(*tensor.Dense).Float32s()
	s := &Scores{Classes: classes, Edges: edges, Values: make([][]float64, len(classes))}
	for c := range classes {
		s.Values[c] = make([]float64, shape[0])
		for frame := range s.Values[c] {
			s.Values[c][frame] = float64(data[frame*len(classes)+c])
		}
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

// FrameEdges returns the edges of equally long frames that start at 0.
func FrameEdges(frames int, frameSeconds float64) []float64 {
	return FrameEdgesFrom(0, frames, frameSeconds)
}

// FrameEdgesFrom is [FrameEdges] for frames that follow so many others.
func FrameEdgesFrom(first, frames int, frameSeconds float64) []float64 {
	edges := make([]float64, frames+1)
	for i := range edges {
		edges[i] = toMicros(float64(first+i) * frameSeconds).seconds()
	}
	return edges
}

// Validate reports unnamed or repeated classes, edges out of order, sizes that disagree, and NaN or +Inf scores.
func (s *Scores) Validate() error {
	if s == nil || len(s.Edges) == 0 || len(s.Values) != len(s.Classes) {
		return errors.New("scores need frame edges and one row of values for each class")
	}
	for i, edge := range s.Edges {
		if !isTime(edge) || i > 0 && edge < s.Edges[i-1] {
			return fmt.Errorf("frame edge %d is %g: edges must rise, from 0 to at most %.0f seconds", i, edge, MaxSeconds)
		}
	}
	seen := make(map[string]bool, len(s.Classes))
	for c, class := range s.Classes {
		if class == "" || seen[class] {
			return fmt.Errorf("class name %q is empty or repeated", class)
		}
		seen[class] = true
		if len(s.Values[c]) != len(s.Edges)-1 {
			return fmt.Errorf("%s has %d scores for %d frames", class, len(s.Values[c]), len(s.Edges)-1)
		}
		for frame, v := range s.Values[c] {
			if !(v <= math.MaxFloat64) {
				return fmt.Errorf("the score of %s at %g s is %g", class, s.Edges[frame], v)
			}
		}
	}
	return nil
}

// never is the score that passes no threshold.
var never = math.Inf(-1)

// track is one class's score as a step function of time.
type track struct {
	edges  []micros
	values []float64
}

// tracks splits s by class, leaving out frames of no length.
func (s *Scores) tracks() []track {
	edges := append(make([]micros, 0, len(s.Edges)), toMicros(s.Edges[0]))
	kept := make([]int, 0, len(s.Edges))
	for frame, edge := range s.Edges[1:] {
		if t := toMicros(edge); t > edges[len(edges)-1] {
			edges, kept = append(edges, t), append(kept, frame)
		}
	}
	tracks := make([]track, len(s.Values))
	for c, values := range s.Values {
		tracks[c] = track{edges, values}
		if len(kept) < len(values) {
			tracks[c].values = make([]float64, len(kept))
			for i, frame := range kept {
				tracks[c].values[i] = values[frame]
			}
		}
	}
	return tracks
}

func (t track) end() micros { return t.edges[len(t.edges)-1] }

// extend continues t at the given value until a later time.
func (t *track) extend(until micros, value float64) {
	switch n := len(t.values); {
	case until <= t.end():
	case n > 0 && t.values[n-1] == value:
		t.edges[n] = until
	default:
		t.edges, t.values = append(t.edges, until), append(t.values, value)
	}
}

func (t track) eachRun(threshold float64, visit func(onset, offset micros)) {
	for i := 0; i < len(t.values); i++ {
		first := i
		for i < len(t.values) && t.values[i] > threshold {
			i++
		}
		if i > first {
			visit(t.edges[first], t.edges[i])
		}
	}
}
