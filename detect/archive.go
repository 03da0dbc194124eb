package detect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// Archive finds the events in files and folders. It keeps a journal beside its output, so that repeating an interrupted
// call skips the recordings that are done. It refuses, before any work, an output that would replace a user's file.
// It skips the recordings that cannot be read, finishes the others, and then returns an error.
func Archive(ctx context.Context, m *model.Model, paths []string, options Options) error {
	o := options.withDefaults()
	recordings, err := Find(paths...)
	if err != nil {
		return err
	}
	switch {
	case o.Shard < 0 || o.Shard >= o.Shards:
		return usage.Errorf("the shard must be from 0 to %d, not %d", o.Shards-1, o.Shard)
	case o.Format.Suffix == "":
	case o.Events != "":
		// This depends on the paths and not on the number of recordings, so that a script always gets the same layout.
		o.labelFolder = len(paths) > 1 || output.IsFolder(paths[0]) || output.IsFolder(o.Events) || strings.HasSuffix(o.Events, "/")
	case len(recordings) > 1:
		return usage.Errorf("this format has a file for each recording: name a folder for them with --out")
	}
	a := &archive{Options: o, model: m, share: shard.Shard{Index: o.Shard, Count: o.Shards}}
	if a.tasks, err = o.plan(recordings); err != nil {
		return err
	}
	err = Use(m, o.Device, o.Log, func(detector *Detector) error { return a.run(ctx, detector) })
	if err == nil && a.skipped > 0 {
		return fmt.Errorf("%d of %d recordings were skipped", a.skipped, len(shard.Take(a.share, a.tasks)))
	}
	return err
}

type archive struct {
	Options
	model   *model.Model
	tasks   []task // of all shards
	share   shard.Shard
	journal *journal // nil if the output is a stream
	skipped int
}

// An eventSink receives the events of a recording that is done.
type eventSink func(name string, events []metrics.Event) error

func (a *archive) run(ctx context.Context, detector *Detector) (err error) {
	if folder := a.journalFolder(); folder != "" {
		if a.journal, err = openJournal(ctx, folder, a.share, fingerprint(a.model, a.Device)); err != nil {
			return fmt.Errorf("cannot write %s: %w", a.Events, err)
		}
		defer func() {
			finished := err == nil && a.skipped == 0 && !a.labelFolder
			err = errors.Join(err, a.journal.close(a.share == shard.All && (finished || a.journal.isEmpty())))
		}()
	}
	work := func(to eventSink) error { return a.work(ctx, detector, to) }
	switch {
	case a.labelFolder:
		return work(nil)
	case a.journal == nil:
		return a.writeTable(work)
	case a.share == shard.All:
		return a.journal.exclusively(ctx, func() error { return a.writeTable(work) })
	}
	if err := work(nil); err != nil {
		return err
	}
	return a.journal.exclusively(ctx, func() error { return a.writeTable(a.replayAll) })
}

func (a *archive) writeTable(fill func(eventSink) error) error {
	return a.writeEvents(func(out io.Writer) error {
		table := a.Format.NewWriter(out, a.model.Features.Rate)
		if err := fill(func(name string, events []metrics.Event) error { return table.Write(name, events, true) }); err != nil {
			return err
		}
		return table.Close()
	})
}

// replayAll passes on what all shards have done so far. So the last shard to end writes the whole table.
func (a *archive) replayAll(to eventSink) error {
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
	fmt.Fprintf(a.Log, "%s now has %d of the %d recordings of all shards.\n", a.Events, done, len(a.tasks))
	return nil
}

// work does this shard's tasks that are not in the journal. If to is set, it gets the events of all the shard's tasks in
// order, the old ones from the journal.
func (a *archive) work(ctx context.Context, detector *Detector, to eventSink) error {
	tasks := shard.Take(a.share, a.tasks)
	records := make([]*record, len(tasks))
	var pending []int
	for i, t := range tasks {
		if records[i] = a.journal.find(t); records[i] == nil {
			pending = append(pending, i)
		}
	}
	if len(pending) < len(tasks) {
		fmt.Fprintf(a.Log, "%d of %d recordings were done before.\n", len(tasks)-len(pending), len(tasks))
	}
	reported := 0
	replayUpTo := func(end int) error {
		for ; reported < end && to != nil; reported++ {
			if err := records[reported].replay(tasks[reported].Name, to); err != nil {
				return err
			}
		}
		return nil
	}

	collectors, sources := make([]*collector, len(pending)), make([]Source, len(pending))
	for i, at := range pending {
		sources[i] = func(rate int) (Stream, error) {
			collectors[i] = newCollector(tasks[at], a.model)
			collectors[i].journalKey = a.journal.key(tasks[at]) // taken first, so that a file that changes meanwhile is done again next time
			return collectors[i].open(File(tasks[at].Path), rate)
		}
	}
	err := detector.ScoreParts(ctx, sources, func(p Part) error {
		c := collectors[p.Index]
		if p.Err == nil {
			if _, err := c.add(p); err != nil || !p.Last {
				return err
			}
		}
		if err := replayUpTo(pending[p.Index]); err != nil {
			return err
		}
		collectors[p.Index] = nil
		if p.Err != nil {
			return a.skip(c, p.Err)
		}
		return a.finish(c, to)
	})
	for _, c := range collectors {
		err = errors.Join(err, c.discard())
	}
	switch {
	case err != nil:
		return err
	case a.skipped > 0 && a.skipped == len(tasks):
		return fmt.Errorf("%d of %[1]d recordings were skipped, so there are no results", a.skipped)
	}
	return replayUpTo(len(tasks))
}

func (a *archive) skip(c *collector, cause error) error {
	a.skipped++
	fmt.Fprintf(a.Log, "Skipped %s: %s\n", c.Path, strings.TrimPrefix(cause.Error(), c.Path+": "))
	return c.discard()
}

func (a *archive) finish(c *collector, to eventSink) error {
	if a.labelFolder {
		if err := a.saveLabels(c); errors.Is(err, errHasLabels) {
			return a.skip(c, err)
		} else if err != nil {
			return errors.Join(err, c.discard())
		}
	}
	if err := c.finish(); err != nil {
		return err
	}
	if err := a.journal.add(c.journalKey, c.task, c.events); err != nil || to == nil {
		return err
	}
	return to(c.Name, c.events)
}

var errHasLabels = errors.New("has labels that detect did not write, and is left as it is: choose another --out")

// saveLabels writes the file of one recording's events.
func (a *archive) saveLabels(c *collector) error {
	write := func(out io.Writer) error {
		return a.Format.NewWriter(out, a.model.Features.Rate).Write(c.Name, c.events, true)
	}
	if !a.mayHoldLabels(c.eventsPath) {
		if err := makeFolderFor(c.eventsPath); err != nil {
			return err
		}
		return replaceEvents(c.eventsPath, write)
	}
	var text bytes.Buffer
	if labels, err := os.ReadFile(c.eventsPath); err == nil && write(&text) == nil && bytes.Equal(labels, text.Bytes()) {
		return nil // the user's labels equal the detections, so the file stays theirs and is not marked
	}
	return fmt.Errorf("%s %w", c.eventsPath, errHasLabels)
}
