package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/model"
)

// Live reads a stream as [Pipe] does, and writes its events as they end. The stream has the name in tables and file
// names. Cancelling ctx ends the stream: the output is completed with what has arrived, and the error is the cause of the
// cancellation.
func Live(ctx context.Context, m *model.Model, name string, in io.Reader, raw *goaudio.Format, options Options) error {
	o := options.withDefaults()
	tasks, err := o.plan([]Recording{{Name: name}})
	if err != nil {
		return err
	}
	err = Use(m, o.Device, o.Log, func(detector *Detector) error {
		return o.writeEvents(func(out io.Writer) error {
			source, table := Pipe(name, untilDone(ctx, in), raw), o.Format.NewWriter(out, m.Features.Rate)
			return newCollector(tasks[0], m).follow(context.WithoutCancel(ctx), detector, source, table)
		})
	})
	return cmp.Or(err, context.Cause(ctx))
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
