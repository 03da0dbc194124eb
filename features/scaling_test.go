package features

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
)

const scaledBands = 8

// robustly scales one row of magnitudes.
func robustly(t *testing.T, magnitudes []float32) []float32 {
	t.Helper()
	g := graph.New()
	in := g.Constant(graph.Float32, magnitudes, 1, len(magnitudes)/scaledBands, scaledBands)
	out := Settings{RobustScaling: true}.scale(in, Mix{}).Keep()
	p, err := g.Load(cpu.New())
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Run(); err != nil {
		t.Fatal(err)
	}
	features, err := p.Read(out)
	if err != nil {
		t.Fatal(err)
	}
	return features
}

// The values are also what a saved model means by robust scaling, so they must never change.
func TestRobustScalingIgnoresGainAndSilence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		sounding, silent := scaledBands*(1+random.IntN(50)), scaledBands*random.IntN(200)
		gain, magnitudes, sum := math.Pow(10, 10*random.Float64()-7), make([]float32, sounding+silent), 0.0
		for i := range sounding {
			magnitudes[i] = float32(gain * random.ExpFloat64())
			sum += float64(magnitudes[i])
		}
		for i, got := range robustly(t, magnitudes) {
			decibels := 20 * math.Log10(float64(magnitudes[i])/(sum/float64(sounding))+0.001)
			near(t, "a feature", float64(got), decibels/60, 5e-4)
		}
	}
}

func TestRobustScalingTakesSilenceAndPassesNaNOn(t *testing.T) {
	magnitudes := make([]float32, 5*scaledBands)
	for _, got := range robustly(t, magnitudes) {
		near(t, "silence", float64(got), -1, 1e-6)
	}
	magnitudes[3] = float32(math.NaN())
	if got := robustly(t, magnitudes); !slices.ContainsFunc(got, func(x float32) bool { return math.IsNaN(float64(x)) }) {
		t.Errorf("got %v", got)
	}
}
