package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// An archive is one call of detect on files.
type archive struct {
	outputs
	model   *model.Model
	tasks   []task // of all shards
	share   shard.Shard
	journal *journal // nil where there is no place for one
	log     io.Writer
	skipped int
}

// An eventSink receives the events of a recording that is done.
type eventSink func(name string, events []metrics.Event) error

func (a *archive) run(ctx context.Context, detector *detect.Detector, device string) (err error) {
	if folder := a.journalFolder(); folder != "" {
		if a.journal, err = openJournal(ctx, folder, a.share, fingerprint(a.model, device)); err != nil {
			return fmt.Errorf("cannot write %s: %w", a.events, err)
		}
		defer func() {
			finished := err == nil && a.skipped == 0 && !a.eventsApart
			err = errors.Join(err, a.journal.close(a.share == shard.All && (finished || a.journal.isEmpty())))
		}()
	}
	work := func(to eventSink) error { return a.work(ctx, detector, to) }
	switch {
	case a.eventsApart:
		return work(nil)
	case a.journal == nil:
		return a.writeTable(work)
	case a.share == shard.All:
		return a.journal.alone(ctx, func() error { return a.writeTable(work) })
	}
	if err := work(nil); err != nil {
		return err
	}
	return a.journal.alone(ctx, func() error { return a.writeTable(a.gather) })
}

func (a *archive) writeTable(fill func(eventSink) error) error {
	return a.writeEvents(func(out io.Writer) error {
		table := a.format.NewWriter(out, a.model.Features.Rate)
		if err := fill(func(name string, events []metrics.Event) error { return table.Write(name, events, true) }); err != nil {
			return err
		}
		return table.Close()
	})
}

// gather reports what all shards have done so far, so that the last to end leaves the whole table.
func (a *archive) gather(to eventSink) error {
	if err := a.journal.load(); err != nil {
		return err
	}
	done := 0
	for _, t := range a.tasks {
		if r := a.journal.find(t); r != nil {
			if err := r.replay(t.Name, to); err != nil {
				return err
			}
			done++
		}
	}
	fmt.Fprintf(a.log, "%s now has %d of the %d recordings of all shards.\n", a.events, done, len(a.tasks))
	return nil
}

// work does the tasks of this shard that are still to do, and reports all of its tasks in order, if to is set.
func (a *archive) work(ctx context.Context, detector *detect.Detector, to eventSink) error {
	tasks := shard.Take(a.share, a.tasks)
	records := make([]*record, len(tasks))
	var pending []int
	for i, t := range tasks {
		if records[i] = a.journal.find(t); records[i] == nil {
			pending = append(pending, i)
		}
	}
	if len(pending) < len(tasks) {
		fmt.Fprintf(a.log, "%d of %d recordings were done before.\n", len(tasks)-len(pending), len(tasks))
	}
	reported := 0
	catchUp := func(end int) error {
		for ; reported < end && to != nil; reported++ {
			if err := records[reported].replay(tasks[reported].Name, to); err != nil {
				return err
			}
		}
		return nil
	}

	listeners, keys, sources := make([]*listener, len(pending)), make([]string, len(pending)), make([]detect.Source, len(pending))
	for i, at := range pending {
		sources[i] = func(rate int) (detect.Stream, error) {
			listeners[i] = newListener(tasks[at], a.model)
			keys[i] = a.journal.key(tasks[at]) // before it is read, in case it changes
			return listeners[i].open(detect.File(tasks[at].Path), rate)
		}
	}
	err := detector.ScoreParts(ctx, sources, func(p detect.Part) error {
		l := listeners[p.Index]
		if p.Err == nil {
			if _, err := l.add(p); err != nil || !p.Last {
				return err
			}
		}
		if err := catchUp(pending[p.Index]); err != nil {
			return err
		}
		listeners[p.Index] = nil
		if p.Err != nil {
			return a.skip(l, p.Err)
		}
		return a.finish(l, keys[p.Index], to)
	})
	for _, l := range listeners {
		err = errors.Join(err, l.abandon())
	}
	switch {
	case err != nil:
		return err
	case a.skipped > 0 && a.skipped == len(tasks):
		return fmt.Errorf("%d of %[1]d recordings were skipped, so there are no results", a.skipped)
	}
	return catchUp(len(tasks))
}

func (a *archive) skip(l *listener, cause error) error {
	a.skipped++
	fmt.Fprintf(a.log, "Skipped %s: %s\n", l.Path, strings.TrimPrefix(cause.Error(), l.Path+": "))
	return l.abandon()
}

func (a *archive) finish(l *listener, key string, to eventSink) error {
	if a.eventsApart {
		if err := a.saveLabels(l); errors.Is(err, errHasLabels) {
			return a.skip(l, err)
		} else if err != nil {
			return errors.Join(err, l.abandon())
		}
	}
	if err := l.finish(); err != nil {
		return err
	}
	if err := a.journal.add(key, l.task, l.found); err != nil || to == nil {
		return err
	}
	return to(l.Name, l.found)
}

var errHasLabels = errors.New("has labels that detect did not write, and is left as it is: choose another --out")

func (a *archive) saveLabels(l *listener) error {
	write := func(out io.Writer) error {
		return a.format.NewWriter(out, a.model.Features.Rate).Write(l.Name, l.found, true)
	}
	if !a.mayHoldLabels(l.events) {
		if err := makeFolderFor(l.events); err != nil {
			return err
		}
		return replaceEvents(l.events, write)
	}
	var text bytes.Buffer
	if labels, err := os.ReadFile(l.events); err == nil && write(&text) == nil && bytes.Equal(labels, text.Bytes()) {
		return nil // they agree, and stay a person's
	}
	return fmt.Errorf("%s %w", l.events, errHasLabels)
}
