package detect

import (
	"errors"
	"slices"

	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/metrics"
)

var errNotFinite = errors.New("its scores are not finite: are its samples far beyond full scale?")

// A stitcher joins the scores of one recording's windows. Where they overlap, one fades into the next, so that no
// event is split at a window's edge.
type stitcher struct {
	*cutter
	classes []string
	means   []float32 // [frame, class]
	weights []float32 // [frame]
}

// add takes the scores of a window, as [frame, class].
func (s *stitcher) add(firstFrame int, scores []float32) {
	classes, fresh := len(s.classes), firstFrame+s.frames-len(s.weights)
	s.weights = append(s.weights, make([]float32, fresh)...)
	s.means = append(s.means, make([]float32, fresh*classes)...)
	for i := range s.frames {
		frame, weight := firstFrame+i, float32(min(i, s.frames-1-i, s.overlap)+1)
		s.weights[frame] += weight
		share, means := weight/s.weights[frame], s.means[frame*classes:][:classes]
		for c := range means {
			means[c] += share * (scores[i*classes+c] - means[c])
		}
	}
}

// finish returns the scores, cut to the recording's true duration, and makes ready for the next recording.
func (s *stitcher) finish(last window) (*metrics.Scores, error) {
	means := s.means
	s.means, s.weights = s.means[:0], s.weights[:0]
	if last.err != nil {
		return nil, last.err
	}
	if !nn.Finite(means) {
		return nil, errNotFinite
	}
	edges := metrics.FrameEdges(last.frames, float64(s.frameSamples)/float64(s.rate))
	edges[last.frames] = min(edges[last.frames], max(last.duration, edges[max(last.frames-1, 0)]))
	scores := &metrics.Scores{Classes: slices.Clone(s.classes), Edges: edges, Values: make([][]float64, len(s.classes))}
	for c := range s.classes {
		scores.Values[c] = make([]float64, last.frames)
		for frame := range last.frames {
			scores.Values[c][frame] = float64(means[frame*len(s.classes)+c])
		}
	}
	return scores, nil
}
