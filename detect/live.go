package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/model"
)

// A Live is a job that writes the events of a stream as they end.
type Live struct {
	options   Options
	collector *collector
}

// NewLive checks that the output replaces nothing of the user's. The stream has the name in tables and file names.
func NewLive(m *model.Model, name string, options Options) (*Live, error) {
	o := options.withDefaults()
	tasks, err := o.plan([]Recording{{Name: name}})
	if err != nil {
		return nil, err
	}
	return &Live{o, newCollector(tasks[0], m)}, nil
}

// Run reads the stream as [Pipe] does, and can be called once. Cancelling ctx ends the stream: the output is completed
// with what has arrived, and the error is the cause of the cancellation.
func (l *Live) Run(ctx context.Context, backend graph.Backend, in io.Reader, raw *goaudio.Format) error {
	m := l.collector.model
	detector, err := New(m, backend)
	if err != nil {
		return err
	}
	source := Pipe(l.collector.Name, untilDone(ctx, in), raw)
	err = l.options.writeEvents(func(out io.Writer) error {
		return l.collector.follow(context.WithoutCancel(ctx), detector, source, l.options.Format.NewWriter(out, m.Features.Rate))
	})
	return cmp.Or(errors.Join(err, detector.Close()), context.Cause(ctx))
}

func (c *collector) follow(ctx context.Context, detector *Detector, source Source, out *labels.Writer) error {
	open := func(rate int) (Stream, error) { return c.open(source, rate) }
	err := detector.Follow(ctx, open, func(p Part) error {
		if p.Err != nil {
			return p.Err
		}
		ended, err := c.add(p)
		if c.picturePath == "" {
			c.events = nil // only a picture needs them, and they would grow without end
		}
		return cmp.Or(err, out.Write(c.Name, ended, p.Last))
	})
	switch {
	case err == nil:
		return cmp.Or(out.Close(), c.finish())
	case c.scoreFile != nil: // the scores are kept, since a stream cannot be read again
		return errors.Join(fmt.Errorf("%w; the scores so far are in %s", err, c.scoreFile.Name()), c.scoreFile.Close())
	}
	return err
}

// untilDone returns a reader that ends when ctx does, even if in has stalled.
func untilDone(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.Close() })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}
