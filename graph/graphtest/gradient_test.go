package graphtest

import (
	"math"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/graph"
)

// oracleBackend runs isolated plans on the oracle alone.
type oracleBackend struct{ *oracle }

func (b *oracleBackend) Name() string     { return "float64" }
func (b *oracleBackend) Half() graph.Type { return graph.Float32 }

func (b *oracleBackend) Compile(plan *graph.Plan) (graph.Executable, error) {
	b.oracle = newOracle(plan)
	return b, nil
}

func (b *oracleBackend) Run() error {
	for _, op := range slices.Concat(b.plan.Waves...) {
		b.run(op)
	}
	return nil
}

func (b *oracleBackend) Write(t *graph.Tensor, data []byte) error {
	for i := range t.Size() {
		if t.Type == graph.Int32 {
			b.load(t)[i] = float64(graph.Cast[int32](data)[i])
		} else {
			b.load(t)[i] = float64(graph.Cast[float32](data)[i])
		}
	}
	return nil
}

func (b *oracleBackend) Input(*graph.Tensor) []byte       { panic("inputs are stored directly") }
func (b *oracleBackend) Read(*graph.Tensor, []byte) error { panic("results are loaded directly") }
func (b *oracleBackend) Close() error                     { return nil }

// The backends are held to the oracle's backward operations. This holds those, and the rules that record them, to the
// slope of the forward pass.
func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, c := range Cases() {
		r := c.record()
		if r.loss == nil {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			b := &oracleBackend{}
			if _, err := r.graph.LoadIsolated(b); err != nil {
				t.Fatal(err)
			}
			for _, f := range slices.Concat(r.inputs, r.states) {
				b.store(f.tensor, widen(f.values))
			}
			weights := b.load(r.parameters.Flat())
			start := slices.Clone(weights)
			lossAt := func(direction []float64, distance float64) float64 {
				for i := range weights {
					weights[i] = start[i] + distance*direction[i]
				}
				_ = b.Run()
				return b.load(r.loss)[0]
			}
			lossAt(start, 0)
			gradient := slices.Clone(b.load(r.gradient))

			// Scaling each tensor's part of the direction by its gradient gives small tensors an equal say.
			direction := make([]float64, len(start))
			for _, e := range r.parameters.Entries() {
				size := e.Tensor.Size()
				norm := rootMeanSquare(gradient[e.Offset:][:size]) * math.Sqrt(float64(size))
				copy(direction[e.Offset:], widen(r.normal(size, 0, 1/max(norm, 1))))
			}
			const step = 1e-5
			want := (lossAt(direction, step) - lossAt(direction, -step)) / (2 * step)
			got := total(len(direction), func(i int) float64 { return direction[i] * gradient[i] })
			if agree := math.Abs(got-want) < 1e-5; !agree {
				t.Errorf("the backward pass gives a slope of %.8g, finite differences %.8g", got, want)
			}
		})
	}
}

func TestComparisonFailsOnNaN(t *testing.T) {
	for _, pair := range [][2]float64{{math.NaN(), 1}, {1, math.NaN()}, {math.NaN(), math.NaN()}, {1.1, 1}} {
		if halfTolerance.compare(pair[:1], result{values: pair[1:]}) == nil {
			t.Errorf("%v passed for %v", pair[0], pair[1])
		}
	}
}
