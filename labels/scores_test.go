package labels

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

// BenchmarkReadScores reads what detect writes for one of DESED's clips.
func BenchmarkReadScores(b *testing.B) {
	const frames, classes = 156, 10
	s, random := &metrics.Scores{Edges: []float64{0}, Values: make([][]float64, classes)}, rand.New(rand.NewPCG(1, 1))
	for frame := range frames {
		s.Edges = append(s.Edges, 0.064*float64(frame+1))
	}
	for c := range classes {
		s.Classes = append(s.Classes, "class"+strconv.Itoa(c))
		for range frames {
			s.Values[c] = append(s.Values[c], float64(random.Float32()*random.Float32()))
		}
	}
	var text strings.Builder
	if err := WriteScores(&text, s); err != nil {
		b.Fatal(err)
	}
	path := save(b, text.String())
	for b.Loop() {
		if _, err := ReadScores(path); err != nil {
			b.Fatal(err)
		}
	}
}
