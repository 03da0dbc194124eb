// Package graphtest holds the cases that every backend must pass, and a naive float64 version of every operation to
// hold them to. It does not import testing, so that a shipped binary can check its own kernels.
package graphtest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

// Verify runs a case and compares each result of each operation with the float64 version of that operation alone,
// applied to the backend's own inputs to it. It then requires the same bits from the case in a shared arena.
func Verify(backend graph.Backend, c Case) error {
	r := c.record()
	isolated, err := r.run(r.graph.LoadIsolated(backend))
	if err != nil {
		return err
	}
	defer isolated.close()
	if err := isolated.compareWithOracle(backend.Half()); err != nil {
		return err
	}

	shared, err := r.run(r.graph.Load(backend))
	if err != nil {
		return err
	}
	defer shared.close()
	for _, t := range r.results {
		if !slices.Equal(isolated.read(t), shared.read(t)) {
			return errors.Join(isolated.err, shared.err, fmt.Errorf("a result of shape %v differs in a shared arena", t.Shape))
		}
	}
	return errors.Join(isolated.err, shared.err)
}

// Results runs a case and returns all that it computes in the end, for comparing one backend's settings bit by bit.
func Results(backend graph.Backend, c Case) ([]float32, error) {
	r := c.record()
	done, err := r.run(r.graph.Load(backend))
	if err != nil {
		return nil, err
	}
	defer done.close()
	var values []float32
	for _, t := range r.results {
		values = append(values, done.read(t)...)
	}
	return values, done.err
}

// finishedRun is a program that has run once, with its memory from before the run.
type finishedRun struct {
	program *graph.Program
	before  *oracle
	err     error
}

func (r *recorder) run(program *graph.Program, err error) (*finishedRun, error) {
	if err != nil {
		return nil, err
	}
	run := &finishedRun{program: program, before: newOracle(program.Plan)}
	for _, s := range r.states {
		run.err = errors.Join(run.err, program.Write(s.tensor, s.values))
	}
	for _, t := range program.Plan.State {
		run.before.store(t, widen(run.read(t)))
	}
	for _, in := range r.inputs {
		program.Set(in.tensor, in.values)
		run.before.store(in.tensor, widen(in.values))
	}
	if err := errors.Join(run.err, program.Run()); err != nil {
		run.close()
		return nil, err
	}
	return run, nil
}

// read keeps the first error for later and gives NaN in place of the values.
func (r *finishedRun) read(t *graph.Tensor) []float32 {
	if r.err == nil {
		var values []float32
		if values, r.err = r.program.Read(t); r.err == nil {
			return values
		}
	}
	return slices.Repeat([]float32{float32(math.NaN())}, t.Size())
}

func (r *finishedRun) close() { _ = r.program.Close() }

func (r *finishedRun) compareWithOracle(half graph.Type) error {
	o := r.before
	for _, op := range slices.Concat(r.program.Plan.Waves...) {
		var mismatch error
		o.substitute = func(want result) []float64 {
			got := widen(r.read(want.tensor))
			limit := singleTolerance
			if half == graph.BFloat16 && (want.fromHalves || want.tensor.Type == graph.Half) {
				limit = halfTolerance
			}
			if err := limit.compare(got, want.values, want.magnitude); err != nil && mismatch == nil {
				mismatch = fmt.Errorf("%T: %s %v: %w", op, want.name, want.tensor.Shape, err)
			}
			return got
		}
		o.run(op)
		if r.err != nil {
			return r.err
		}
		if mismatch != nil {
			return mismatch
		}
	}
	return nil
}

// tolerance bounds the error of a whole tensor, as a share of its root mean square, and that of each element, as a
// share of its own size plus the root mean square.
type tolerance struct{ overall, each float64 }

var (
	singleTolerance = tolerance{overall: 2e-5, each: 2e-4}
	// Rounding to bfloat16 costs up to 2⁻⁹, once per operand and once for the result.
	halfTolerance = tolerance{overall: 5e-3, each: 0.025}
)

// compare fails on NaN. Magnitude stands in for the root mean square where the wanted values are sums that cancel.
func (t tolerance) compare(got, want []float64, magnitude float64) error {
	scale, squaredError := max(rootMeanSquare(want), magnitude), 0.0
	for i := range want {
		difference := math.Abs(got[i] - want[i])
		if within := difference <= t.each*(math.Abs(want[i])+scale); !within {
			return fmt.Errorf("element %d is %g, not %g (scale %.3g)", i, got[i], want[i], scale)
		}
		squaredError += difference * difference
	}
	if overall := math.Sqrt(squaredError / float64(len(want))); overall > t.overall*scale {
		return fmt.Errorf("the relative error is %.3g, above %g", overall/scale, t.overall)
	}
	return nil
}

func rootMeanSquare(values []float64) float64 {
	sum := 0.0
	for _, x := range values {
		sum += x * x
	}
	return math.Sqrt(sum / float64(len(values)))
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, x := range values {
		wide[i] = float64(x)
	}
	return wide
}
