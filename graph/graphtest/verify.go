// Package graphtest holds the cases that every backend must pass, and a naive float64 version of every operation to
// hold them to. It does not import testing, so that a shipped binary can check its own kernels.
package graphtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/resct/resct-gpu/graph"
)

// Verify runs a case and compares each result of each operation with the float64 version of that operation alone,
// applied to the backend's own inputs to it. Errors therefore do not add up, and one tolerance holds however deep the
// graph is. It then requires the same bits from the case in a shared arena.
func Verify(backend graph.Backend, c Case) error {
	r := c.record()
	program, err := r.graph.LoadIsolated(backend)
	if err != nil {
		return err
	}
	defer program.Close()
	if err := errors.Join(r.fill(program), compareRun(backend, program, false)); err != nil {
		return err
	}
	isolated, err := r.readResults(program)
	if err != nil {
		return err
	}
	shared, err := Results(backend, c)
	if err == nil && !slices.Equal(isolated, shared) {
		return errors.New("the results differ in a shared arena")
	}
	return err
}

// Results runs a case and returns all that it computes in the end, for comparing one backend's settings bit by bit.
func Results(backend graph.Backend, c Case) ([]float32, error) {
	r := c.record()
	program, err := r.graph.Load(backend)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	if err := errors.Join(r.fill(program), program.Run()); err != nil {
		return nil, err
	}
	return r.readResults(program)
}

func (r *recorder) fill(program *graph.Program) (err error) {
	for _, s := range r.states {
		err = errors.Join(err, program.Write(s.tensor, s.values))
	}
	for _, in := range r.inputs {
		program.Set(in.tensor, in.values)
	}
	return err
}

func (r *recorder) readResults(program *graph.Program) (all []float32, err error) {
	for _, t := range r.results {
		values, err := program.Read(t)
		if err != nil {
			return nil, err
		}
		all = append(all, values...)
	}
	return all, nil
}

// VerifyRun compares as [Verify] does, for an isolated program whose inputs are filled. In a real network, channels
// differ widely in size, so an element of a convolution is also allowed an error in proportion to its own terms.
func VerifyRun(backend graph.Backend, program *graph.Program) error {
	return compareRun(backend, program, true)
}

func compareRun(backend graph.Backend, program *graph.Program, weighTerms bool) (failure error) {
	o := newOracle(program.Plan)
	o.half = program.Plan.Half()
	integers := graph.InferenceOn(backend).Products == graph.Int16
	read := func(t *graph.Tensor) []float64 {
		values, err := program.Read(t)
		if err != nil {
			failure, values = cmp.Or(failure, err), make([]float32, t.Size())
		}
		return widen(values)
	}
	for _, t := range program.Plan.State {
		o.store(t, read(t))
	}
	failure = cmp.Or(failure, program.Run())
	for _, t := range program.Plan.Inputs {
		o.store(t, read(t))
	}

	for _, op := range slices.Concat(program.Plan.Waves...) {
		if failure != nil {
			break
		}
		o.substitute = func(want result) []float64 {
			got, limit := read(want.tensor), singleTolerance
			if !weighTerms {
				want.squares = nil
			}
			if o.half == graph.BFloat16 && (want.fromHalves || want.tensor.Type == graph.Half) {
				limit = halfTolerance
			} else if integers && want.fromHalves {
				limit = integerTolerance
			}
			if err := limit.compare(got, want); err != nil {
				failure = cmp.Or(failure, fmt.Errorf("%T: %s %v: %w", op, want.name, want.tensor.Shape, err))
			}
			return got
		}
		o.run(op)
	}
	return failure
}

// tolerance bounds the error of a whole tensor, as a share of its root mean square, and that of each element, as a
// share of its own size plus the root mean square.
type tolerance struct{ overall, each float64 }

var (
	singleTolerance = tolerance{overall: 2e-5, each: 2e-4}
	// Rounding to bfloat16 costs up to 2⁻⁹, once per operand and once for the result.
	halfTolerance = tolerance{overall: 5e-3, each: 0.025}
	// Scaled int16 keeps more bits than bfloat16, so its tolerance is twenty-five times as tight.
	integerTolerance = tolerance{overall: 2e-4, each: 1e-3}
)

// compare fails on NaN.
func (t tolerance) compare(got []float64, wanted result) error {
	want := wanted.values
	scale, squaredError := max(rootMeanSquare(want), wanted.magnitude), 0.0
	for i := range want {
		difference, own := math.Abs(got[i]-want[i]), scale
		if wanted.squares != nil {
			own = max(own, math.Sqrt(wanted.squares[i]))
		}
		if within := difference <= t.each*(math.Abs(want[i])+own); !within {
			return fmt.Errorf("element %d is %g, not %g (scale %.3g)", i, got[i], want[i], own)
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
