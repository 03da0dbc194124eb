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
	samples    *[]float32 // nil if err is set
	firstFrame int

	last     bool
	frames   int     // of the whole recording; known in the last window
	duration float64 // likewise
	err      error   // why the recording ends here
}

// A cutter turns recordings into windows.
type cutter struct {
	rate, clipSamples, frameSamples int
	frames, overlap                 int // of a window
	clips, spans                    sync.Pool
}

func newCutter(s model.Spec) *cutter {
	c := &cutter{
		rate: s.Features.Rate, clipSamples: s.Features.ClipSamples, frameSamples: s.FrameSamples(),
		frames: s.Frames(), overlap: s.Frames() / overlapRatio,
	}
	c.clips.New = func() any { return new(make([]float32, c.clipSamples)) }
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
	pooled := c.spans.Get().(*[]float32)
	defer c.spans.Put(pooled)

	span, stride := *pooled, c.frames-c.overlap
	for first, held := 0, 0; ; first += stride {
		n, err := stream.Read(span[held:])
		if errors.Is(err, io.EOF) {
			c.finish(span[:held+n], first, stream.Duration(), yield)
			return nil
		}
		if err != nil || !yield(c.window(span, first)) {
			return err
		}
		held = copy(span, span[stride*c.frameSamples:])
	}
}

// finish yields the one or two windows of what is left of a recording.
func (c *cutter) finish(rest []float32, first int, duration float64, yield func(window) bool) {
	frames := (len(rest) + c.frameSamples - 1) / c.frameSamples
	shift := max(frames-c.frames, 0)
	if shift > 0 && !yield(c.window(rest, first)) {
		return
	}
	rest = rest[shift*c.frameSamples:]
	w := c.window(rest, first+shift)
	w.last, w.frames, w.duration = true, first+frames, duration
	if w.firstFrame > 0 {
		// Less than a frame is missing. Silence there would set the level against which the whole window is scaled.
		for i := 0; len(rest)+i < c.clipSamples && i < len(rest); i++ {
			(*w.samples)[len(rest)+i] = rest[len(rest)-1-i]
		}
	}
	yield(w)
}

// window pads a short recording with silence, as training does.
func (c *cutter) window(samples []float32, firstFrame int) window {
	clip := c.clips.Get().(*[]float32)
	clear((*clip)[copy(*clip, samples):])
	return window{samples: clip, firstFrame: firstFrame}
}
