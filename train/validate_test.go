package train

import (
	"math"
	"testing"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
)

func TestValidationLossMarksTouchedFrames(t *testing.T) {
	v := validator{data: dataset.Validation{
		Recordings: []dataset.Recording{{Name: "a"}},
		Truth:      metrics.Events{"a": {{Onset: 1, Offset: 2.1, Label: "dog"}}},
	}}
	got := v.loss(map[string]*metrics.Scores{"a": {
		Classes: []string{"cat", "dog"}, Edges: metrics.FrameEdges(4, 1), Values: [][]float64{{0, 0, 0.5, 0}, {0.1, 0.8, 0.7, 0.4}},
	}})
	if want := -math.Log(0.5*0.9*0.8*0.7*0.6) / 8; !(math.Abs(got-want) < 1e-12) {
		t.Errorf("got %g, want %g", got, want)
	}
}
