package detect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// An Archive is a job that finds the events in files and folders. It keeps a journal beside its output, so that
// repeating an interrupted job skips the recordings that are done.
type Archive struct {
	options Options
	model   *model.Model
	tasks   []task // of all shards
	share   shard.Shard
	journal *journal // nil if the output is a stream
	skipped int
}

// NewArchive finds the recordings, and checks that the output replaces nothing of the user's. It writes nothing yet.
func NewArchive(m *model.Model, paths []string, options Options) (*Archive, error) {
	o := options.withDefaults()
	recordings, err := Find(paths...)
	if err != nil {
		return nil, err
	}
	switch {
	case o.Shard < 0 || o.Shard >= o.Shards:
		return nil, usage.Errorf("the shard must be from 0 to %d, not %d", o.Shards-1, o.Shard)
	case o.Format.Suffix == "":
	case o.Events != "":
		// This goes by the paths and not by the number of recordings, so that a script always gets the same layout.
		o.labelFolder = len(paths) > 1 || output.IsFolder(paths[0]) || output.IsFolder(o.Events) || strings.HasSuffix(o.Events, "/")
	case len(recordings) > 1:
		return nil, usage.Errorf("this format has a file for each recording: name a folder for them with --out")
	}
	tasks, err := o.plan(recordings)
	if err != nil {
		return nil, err
	}
	return &Archive{options: o, model: m, tasks: tasks, share: shard.Shard{Index: o.Shard, Count: o.Shards}}, nil
}

// Run does the job. It skips the recordings that cannot be read, finishes the others, and then returns an error.
func (a *Archive) Run(ctx context.Context, backend graph.Backend) error {
	detector, err := New(a.model, backend)
	if err != nil {
		return err
	}
	a.skipped = 0
	if err = errors.Join(a.run(ctx, detector), detector.Close()); err == nil && a.skipped > 0 {
		err = fmt.Errorf("%d of %d recordings were skipped", a.skipped, len(shard.Take(a.share, a.tasks)))
	}
	return err
}

// An eventSink receives the events of a recording that is done.
type eventSink func(name string, events []metrics.Event) error

func (a *Archive) run(ctx context.Context, detector *Detector) (err error) {
	if folder := a.options.journalFolder(); folder != "" {
		if a.journal, err = openJournal(ctx, folder, a.share, fingerprint(a.model, a.options.Device)); err != nil {
			return fmt.Errorf("cannot write %s: %w", a.options.Events, err)
		}
		defer func() {
			finished := err == nil && a.skipped == 0 && !a.options.labelFolder
			err = errors.Join(err, a.journal.close(a.share == shard.All && (finished || a.journal.isEmpty())))
		}()
	}
	work := func(to eventSink) error { return a.work(ctx, detector, to) }
	switch {
	case a.options.labelFolder:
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

func (a *Archive) writeTable(fill func(eventSink) error) error {
	return a.options.writeEvents(func(out io.Writer) error {
		table := a.options.Format.NewWriter(out, a.model.Features.Rate)
		if err := fill(func(name string, events []metrics.Event) error { return table.Write(name, events, true) }); err != nil {
			return err
		}
		return table.Close()
	})
}

// replayAll passes on what all shards have done so far. So the last shard to end writes the whole table.
func (a *Archive) replayAll(to eventSink) error {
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
	fmt.Fprintf(a.options.Log, "%s now has %d of the %d recordings of all shards.\n", a.options.Events, done, len(a.tasks))
	return nil
}

// work does this shard's tasks that are not in the journal. If to is set, it gets the events of all the shard's tasks in
// order, the old ones from the journal.
func (a *Archive) work(ctx context.Context, detector *Detector, to eventSink) error {
	tasks := shard.Take(a.share, a.tasks)
	records := make([]*record, len(tasks))
	var pending []int
	for i, t := range tasks {
		if records[i] = a.journal.find(t); records[i] == nil {
			pending = append(pending, i)
		}
	}
	if len(pending) < len(tasks) {
		fmt.Fprintf(a.options.Log, "%d of %d recordings were done before.\n", len(tasks)-len(pending), len(tasks))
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

	collectors, keys, sources := make([]*collector, len(pending)), make([]string, len(pending)), make([]Source, len(pending))
	for i, at := range pending {
		sources[i] = func(rate int) (Stream, error) {
			collectors[i] = newCollector(tasks[at], a.model)
			keys[i] = a.journal.key(tasks[at]) // taken first, so that a file that changes meanwhile is done again next time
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
		return a.finish(c, keys[p.Index], to)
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

func (a *Archive) skip(c *collector, cause error) error {
	a.skipped++
	fmt.Fprintf(a.options.Log, "Skipped %s: %s\n", c.Path, strings.TrimPrefix(cause.Error(), c.Path+": "))
	return c.discard()
}

func (a *Archive) finish(c *collector, key string, to eventSink) error {
	if a.options.labelFolder {
		if err := a.saveLabels(c); errors.Is(err, errHasLabels) {
			return a.skip(c, err)
		} else if err != nil {
			return errors.Join(err, c.discard())
		}
	}
	if err := c.finish(); err != nil {
		return err
	}
	if err := a.journal.add(key, c.task, c.events); err != nil || to == nil {
		return err
	}
	return to(c.Name, c.events)
}

var errHasLabels = errors.New("has labels that detect did not write, and is left as it is: choose another --out")

// saveLabels writes the file of one recording's events.
func (a *Archive) saveLabels(c *collector) error {
	write := func(out io.Writer) error {
		return a.options.Format.NewWriter(out, a.model.Features.Rate).Write(c.Name, c.events, true)
	}
	if !a.options.mayHoldLabels(c.eventsPath) {
		if err := makeFolderFor(c.eventsPath); err != nil {
			return err
		}
		return replaceEvents(c.eventsPath, write)
	}
	var text bytes.Buffer
	if labels, err := os.ReadFile(c.eventsPath); err == nil && write(&text) == nil && bytes.Equal(labels, text.Bytes()) {
		return nil // the labels equal the detections, so they stay, and are not marked
	}
	return fmt.Errorf("%s %w", c.eventsPath, errHasLabels)
}
