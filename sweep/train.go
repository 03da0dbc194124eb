package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/pin"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/rundir"
)

// A Worker trains one run at a time, as [train.Run] does.
type Worker func(ctx context.Context, run Run) error

// ErrUnconfirmed says that the finished runs may be from other data than new ones would be.
var ErrUnconfirmed = errors.New("nothing was trained, because no finished run could be matched with its data")

// findData looks for every row's data folder, so that a wrong path fails once and not in each run.
func (s *Sweep) findData() error {
	found := map[string]bool{"": true}
	for _, r := range s.rows {
		if dataPaths(r.config) == "" {
			return usage.Errorf("sweep needs --data, a --config that names the data, or --table; see resct-gpu sweep --help")
		}
		if folder := r.config.Data.Folder; !found[folder] {
			if _, err := dataset.Discover(folder); err != nil {
				return err
			}
			found[folder] = true
		}
	}
	return nil
}

// Train hands the unfinished runs to the workers, each taking the next when it is free. A failed run is logged and the
// others go on; the error then counts them. If the sweep's folder is moved, it starts no more runs.
func (s *Sweep) Train(ctx context.Context, runs []Run, workers []Worker, log io.Writer) error {
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	out, err := pin.Open(s.out)
	if err != nil {
		return err
	}
	defer out.Close()
	var finished, pending []Run
	for _, run := range runs {
		delete(s.failures, run.Name)
		switch _, done, err := rundir.Finished(run.Config, run.Dir); {
		case err != nil:
			s.fail(run, err, log)
		case done:
			finished = append(finished, run)
		default:
			pending = append(pending, run)
		}
	}
	fmt.Fprintf(log, "Runs: %d finished, %d to train\n", len(finished), len(pending))
	if err := s.confirmData(ctx, finished, workers[0], log); err != nil {
		return err
	}
	s.work(ctx, pending, workers, out, log)
	if err := out.Check(); err != nil {
		return fmt.Errorf("%w: repeat the command with the folder's new name as --out", err)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w: repeat the command to resume", context.Cause(ctx))
	}
	failed := slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return s.failures[run.Name] == nil })
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d runs failed; the first was %s: %w", len(failed), len(runs), failed[0].Name, s.failures[failed[0].Name])
	}
	return nil
}

func (s *Sweep) fail(run Run, err error, log io.Writer) {
	s.failures[run.Name] = err
	fmt.Fprintf(log, "Failed: %s: %v\n", run.Name, err)
}

// confirmData checks that the finished runs were trained on today's data, so that one table does not mix data sets.
// Repeating a finished run trains nothing, but compares the data. One such check covers all runs with the same old and
// new data paths.
func (s *Sweep) confirmData(ctx context.Context, finished []Run, worker Worker, log io.Writer) error {
	paths := make([]string, len(finished))
	confirmed := map[string]bool{}
	for i, run := range finished {
		before, _ := recordedData(run) // runs whose configuration is lost are checked as one group
		if paths[i] = before + "\n" + dataPaths(run.Config); confirmed[paths[i]] {
			continue
		}
		err := worker(ctx, run)
		if ctx.Err() != nil {
			return nil
		}
		if confirmed[paths[i]] = err == nil; err != nil {
			s.fail(run, err, log)
		}
	}
	for i, run := range finished {
		if !confirmed[paths[i]] {
			return fmt.Errorf("%w: %w", ErrUnconfirmed, s.failures[run.Name])
		}
	}
	return nil
}

// dataPaths lists the settings that say where a run's recordings and labels are.
func dataPaths(c train.Config) string {
	c.Data.Cache = ""
	lines, _ := settingLines(c) // fails only without a working directory, which planning needed too
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool {
		return !strings.HasPrefix(line, "data.") || slices.Contains([]string{"data.hold_out", "data.channel", "data.unlabeled.hours"}, keyOf(line))
	}), ", ")
}

func (s *Sweep) work(ctx context.Context, runs []Run, workers []Worker, out pin.Folder, log io.Writer) {
	// Every row gets its first seed before any gets a second, so that an early table is of use.
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(a.Config.Seed, b.Config.Seed) })
	idle := make(chan Worker, len(workers))
	for _, worker := range workers {
		idle <- worker
	}
	var (
		group errgroup.Group
		mutex sync.Mutex
		ended int
	)
	for _, run := range runs {
		worker := <-idle
		if ctx.Err() != nil || out.Check() != nil {
			break
		}
		group.Go(func() error {
			err := worker(ctx, run)
			mutex.Lock()
			defer mutex.Unlock()
			switch ended++; {
			case err == nil:
				fmt.Fprintf(log, "Finished: %s (%d of %d)\n", run.Name, ended, len(runs))
			case ctx.Err() != nil:
				fmt.Fprintf(log, "Stopped: %s: %v\n", run.Name, err)
			default:
				s.fail(run, err, log)
			}
			idle <- worker
			return nil
		})
	}
	_ = group.Wait() // always nil: a failure goes into s.failures, so that it does not stop the other runs
}
