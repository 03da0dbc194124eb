package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEveryJobRunsOnceAndIsReported(t *testing.T) {
	runs, reported := make([]int, 100), 0
	err := For(t.Context(), len(runs), func(done, total int) {
		if reported++; done != reported || total != len(runs) {
			t.Errorf("report %d says %d of %d", reported, done, total)
		}
	}, func(i int) error { runs[i]++; return nil })
	if err != nil || reported != len(runs) || !slices.Equal(runs, slices.Repeat([]int{1}, len(runs))) {
		t.Errorf("got %v, with %d reports and the runs %v", err, reported, runs)
	}
}

func TestFailureAndCancellationStopTheRest(t *testing.T) {
	const jobs = 100_000
	stop := errors.New("stop")
	for _, byContext := range []bool{false, true} {
		ctx, cancel := context.WithCancelCause(t.Context())
		var started atomic.Int64
		err := For(ctx, jobs, nil, func(int) error {
			if started.Add(1); byContext {
				cancel(stop)
				return nil
			}
			return stop
		})
		cancel(nil)
		if !errors.Is(err, stop) || started.Load() == jobs {
			t.Errorf("by context %v: got %v after %d jobs", byContext, err, started.Load())
		}
	}
}
