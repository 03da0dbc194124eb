package detect

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/resct/resct-gpu/model"
)

// Neighbouring windows share 1/overlapRatio of their frames.
const overlapRatio = 5

// A window is a clip's worth of one recording. It starts on an output frame.
type window struct {
	samples *[]float32 // the clip, perhaps followed by more samples; nil if err is set
	memory  *[]float32 // goes back to the cutter's pool once the samples are used
	// The window's frames in [from, to) are the recording's next ones.
	from, to int
	muted    []int // those of them that are digital silence and score 0, counted from the first

	last     bool
	duration float64 // of the recording; known in the last window
	err      error   // why the recording ends here
}

// A cutter turns recordings into windows.
type cutter struct {
	rate, clipSamples, frameSamples int
	frames, overlap, stride         int // of a window
	span                            int // the samples of a window: its frames may end before or after the clip
	mutes                           bool
	spans                           sync.Pool
}

func newCutter(s model.Spec) *cutter {
	c := &cutter{
		rate: s.Features.Rate, clipSamples: s.Features.ClipSamples, frameSamples: s.FrameSamples(),
		frames: s.Frames(), overlap: s.Frames() / overlapRatio, mutes: s.MutesSilence(),
	}
	c.stride, c.span = c.frames-c.overlap, max(c.clipSamples, c.frames*c.frameSamples)
	c.spans.New = func() any { return new(make([]float32, c.stride*c.frameSamples+c.span+1)) }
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

// send reports whether the value was sent.
func send[T any](ctx context.Context, to chan<- T, value T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// cut yields overlapping windows, the last of which ends with the recording. It reads one sample past each, to know
// whether that is the last, and no more, so that a live stream is not held back.
func (c *cutter) cut(source Source, yield func(window) bool) error {
	stream, err := source(c.rate)
	if err != nil {
		return err
	}
	defer stream.Close()

	// The first `held` samples of memory are the previous window, if there is one. The next window starts `ahead` frames
	// after its start.
	memory, held, ahead := c.spans.Get().(*[]float32), 0, 0
	for {
		start := ahead * c.frameSamples
		n, err := stream.Read((*memory)[held : start+c.span+1])
		if errors.Is(err, io.EOF) {
			yield(c.lastWindow(memory, held+n, ahead, stream.Duration()))
			return nil
		} else if err != nil {
			return err
		}
		w := window{samples: new((*memory)[start:]), memory: memory, to: c.stride}
		w.muted = c.mutedFrames((*w.samples)[:c.stride*c.frameSamples])
		memory = c.spans.Get().(*[]float32)
		held, ahead = copy(*memory, (*w.samples)[:c.span+1]), c.stride
		if !yield(w) {
			return nil
		}
	}
}

// lastWindow is moved back to end with the recording. It gives only the frames that earlier windows have not given, so
// that a live stream's scores are final before its end is known.
func (c *cutter) lastWindow(memory *[]float32, samples, ahead int, duration float64) window {
	framesOf := func(samples int) int { return (samples + c.frameSamples - 1) / c.frameSamples }
	shift := framesOf(max(samples-c.span, 0))
	clip, filled := (*memory)[shift*c.frameSamples:], samples-shift*c.frameSamples
	missing := clip[min(filled, c.clipSamples):c.clipSamples]
	clear(missing) // a short recording is padded with silence, as in training
	if shift > 0 {
		// Less than a frame is missing. It is filled by reflection: silence would be the window's minimum, and so
		// change the papers' scaling of all its frames.
		for i := range min(len(missing), filled) {
			missing[i] = clip[filled-1-i]
		}
	}
	w := window{samples: &clip, memory: memory, from: ahead - shift, to: min(framesOf(filled), c.frames), last: true, duration: duration}
	w.muted = c.mutedFrames(clip[w.from*c.frameSamples : min(w.to*c.frameSamples, filled)])
	return w
}

func (c *cutter) mutedFrames(samples []float32) (muted []int) {
	for frame := 0; c.mutes && frame*c.frameSamples < len(samples); frame++ {
		own := samples[frame*c.frameSamples : min((frame+1)*c.frameSamples, len(samples))]
		if !slices.ContainsFunc(own, func(x float32) bool { return x != 0 }) {
			muted = append(muted, frame)
		}
	}
	return muted
}
