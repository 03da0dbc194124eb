// Package parallel runs numbered jobs on all cores.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// For runs the jobs 0 to n-1, and starts no more once one fails or ctx ends. It calls progress, if set, after each
// job; those calls never overlap.
func For(ctx context.Context, n int, progress func(done, total int), job func(i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var reporting sync.Mutex
	done := 0
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error {
			if err := job(i); err != nil || progress == nil {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			done++
			progress(done, n)
			return nil
		})
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
