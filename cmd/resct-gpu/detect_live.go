package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	goaudio "github.com/go-audio/audio"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/model"
)

const liveName = "stdin"

func detectLive(c *cli.Context, o outputs) error {
	raw, err := rawFormat(c.String("raw"))
	if err != nil {
		return err
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return usagef("- reads audio from standard input, but nothing is piped in")
	}
	m, err := model.Load(c.String("model"))
	if err != nil {
		return err
	}
	tasks, err := o.plan([]detect.Recording{{Name: liveName}})
	if err != nil {
		return err
	}
	l, source := newListener(tasks[0], m), detect.Pipe(liveName, endsWith(c.Context, os.Stdin), raw)
	err = withDetector(c, m, func(detector *detect.Detector) error {
		return o.writeEvents(func(out io.Writer) error {
			return l.follow(context.WithoutCancel(c.Context), detector, source, o.format.NewWriter(out, m.Features.Rate))
		})
	})
	return cmp.Or(err, context.Cause(c.Context))
}

func (l *listener) follow(ctx context.Context, detector *detect.Detector, source detect.Source, out *labels.Writer) error {
	open := func(rate int) (detect.Stream, error) { return l.open(source, rate) }
	err := detector.Follow(ctx, open, func(p detect.Part) error {
		if p.Err != nil {
			return p.Err
		}
		ended, err := l.add(p)
		if l.picture == "" {
			l.found = nil // a stream may never end
		}
		return cmp.Or(err, out.Write(l.Name, ended, p.Last))
	})
	switch {
	case err == nil:
		return cmp.Or(out.Close(), l.finish())
	case l.scoreFile != nil: // a stream cannot be heard again
		return errors.Join(fmt.Errorf("%w; the scores so far are in %s", err, l.scoreFile.Name()), l.scoreFile.Close())
	}
	return err
}

// endsWith makes an interrupt the end of a stream, also of one that has stalled, so that what was heard is finished.
func endsWith(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.Close() })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

func rawFormat(flag string) (*goaudio.Format, error) {
	if flag == "" {
		return nil, nil
	}
	rateText, channelText, _ := strings.Cut(flag, ",")
	rate, badRate := strconv.Atoi(rateText)
	channels, badChannels := strconv.Atoi(cmp.Or(channelText, "1"))
	if cmp.Or(badRate, badChannels) != nil || rate < 1 || channels < 1 {
		return nil, usagef("--raw needs a rate in Hz and perhaps channels, such as 16000 or 48000,2, not %q", flag)
	}
	return &goaudio.Format{SampleRate: rate, NumChannels: channels}, nil
}
