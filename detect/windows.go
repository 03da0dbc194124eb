package detect

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/resct/resct-gpu/model"
)

// Neighbouring windows share one part in overlapRatio of their frames.
const overlapRatio = 5

// A window is a clip's worth of one recording. It starts on an output frame.
type window struct {
	samples    *[]float32 // a span that starts with the clip; nil if err is set
	firstFrame int

	last     bool
	frames   int     // of the whole recording; known in the last window
	duration float64 // likewise
	err      error   // why the recording ends here
}

// A cutter turns recordings into windows.
type cutter struct {
	rate, clipSamples, frameSamples int
	frames, overlap                 int       // of a window
	spans                           sync.Pool // each holds two overlapping windows
}

func newCutter(s model.Spec) *cutter {
	c := &cutter{
		rate: s.Features.Rate, clipSamples: s.Features.ClipSamples, frameSamples: s.FrameSamples(),
		frames: s.Frames(), overlap: s.Frames() / overlapRatio,
	}
	c.spans.New = func() any { return new(make([]float32, (2*c.frames-c.overlap)*c.frameSamples)) }
	return c
}

// cutAll decodes several sources at once and sends their windows in order. It returns when no source is open any more.
func (c *cutter) cutAll(ctx context.Context, sources []Source, out chan<- window) {
	var decoders sync.WaitGroup
	defer decoders.Wait()
	queue := make(chan chan window, runtime.GOMAXPROCS(0))
	decoders.Go(func() {
		defer close(queue)
		for _, source := range sources {
			windows := make(chan window, 1)
			if !send(ctx, queue, windows) {
				return
			}
			decoders.Go(func() {
				defer close(windows)
				if err := c.cut(source, func(w window) bool { return send(ctx, windows, w) }); err != nil {
					send(ctx, windows, window{last: true, err: err})
				}
			})
		}
	})
	for windows := range queue {
		for w := range windows {
			send(ctx, out, w)
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// cut yields overlapping windows, the last of which ends with the recording's last frame. It reads one window ahead
// to know which that is.
func (c *cutter) cut(source Source, yield func(window) bool) error {
	stream, err := source(c.rate)
	if err != nil {
		return err
	}
	defer stream.Close()

	span, stride := c.newSpan(), c.frames-c.overlap
	for first, held := 0, 0; ; first += stride {
		n, err := stream.Read((*span)[held:])
		if errors.Is(err, io.EOF) {
			c.finish(window{samples: span, firstFrame: first}, held+n, stream.Duration(), yield)
			return nil
		} else if err != nil {
			return err
		}
		w := window{samples: span, firstFrame: first}
		span = c.newSpan()
		if held = copy(*span, (*w.samples)[stride*c.frameSamples:]); !yield(w) {
			return nil
		}
	}
}

func (c *cutter) newSpan() *[]float32 { return c.spans.Get().(*[]float32) }

// finish yields the one or two windows of a recording's last samples, which are the first that w holds.
func (c *cutter) finish(w window, samples int, duration float64, yield func(window) bool) {
	frames := (samples + c.frameSamples - 1) / c.frameSamples
	last := window{samples: w.samples, firstFrame: w.firstFrame, last: true, frames: w.firstFrame + frames, duration: duration}
	if shift := frames - c.frames; shift > 0 {
		last.samples, last.firstFrame = c.newSpan(), w.firstFrame+shift
		if samples = copy(*last.samples, (*w.samples)[shift*c.frameSamples:samples]); !yield(w) {
			return
		}
	}
	heard, missing := (*last.samples)[:samples], (*last.samples)[min(samples, c.clipSamples):c.clipSamples]
	clear(missing) // a short recording is padded with silence, as in training
	if last.firstFrame > 0 {
		// Less than a frame is missing. Silence there would set the level against which the whole window is scaled.
		for i := range min(len(missing), samples) {
			missing[i] = heard[samples-1-i]
		}
	}
	yield(last)
}
