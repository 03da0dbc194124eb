// Package audio turns recordings into mono samples at a chosen rate, with full scale at 1. It decodes WAV, FLAC, Ogg
// Vorbis and MP3 itself, and other formats with ffmpeg if that is installed.
package audio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/resct/resct-gpu/internal/wording"
)

// The sampling rates accepted, in Hz, for recordings and as targets.
const (
	MinRate = 100
	MaxRate = 1_000_000
)

// CheckRate reports a sampling rate that is not accepted.
func CheckRate(hz int) error {
	if hz < MinRate || hz > MaxRate {
		return fmt.Errorf("a sampling rate of %d Hz is outside %d to %d Hz", hz, MinRate, MaxRate)
	}
	return nil
}

var (
	errEmpty     = errors.New("empty: it holds no samples")
	errTruncated = errors.New("truncated: it ends before its audio does")
	errNonFinite = errors.New("non-finite samples (NaN or infinity)")
)

// A Reader streams one recording in bounded memory, as the mean of its channels or as one of them. Its errors name the file.
type Reader struct {
	name      string
	file      *os.File
	size      int64       // of the file, if it is a regular one
	ffmpeg    *ffmpegFile // nil if this package decodes it
	isLive    bool        // reading more than is asked for might mean waiting
	source    stream
	channel   int     // counted from 1; 0 is the mean
	rate      int     // of the samples given
	filter    *filter // nil when the rates agree
	isFast    bool    // see UseFastSums
	hasJumped bool

	batches
	frames   int64
	given    int // samples
	pending  []float32
	held     *heldFrames // nil unless the channels may be wanted apart
	warnings []string
	warned   int // how many of those concern the part that has been read
	err      error
}

// Open starts reading the recording at path, as mono at rate Hz. Rate 0 keeps the file's own.
// The format is recognised by content, never by name.
func Open(path string, rate int) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withPath(path, err)
	}
	return newReader(path, rate, func(r *Reader) (stream, error) {
		r.file = file
		info, err := file.Stat()
		if r.isLive = err != nil || !info.Mode().IsRegular(); r.isLive {
			return recognise(pipeInput(file, r.warn))
		}
		r.size = info.Size()
		s, err := recognise(fileInput(file, r.size, r.warn))
		if refusal, ok := errors.AsType[*unsupportedError](err); ok && refusal.demuxer != "" {
			r.ffmpeg = &ffmpegFile{file, r.size, refusal}
			return r.ffmpeg.open(0)
		}
		return s, err
	})
}

func newReader(name string, rate int, open func(*Reader) (stream, error)) (_ *Reader, err error) {
	r := &Reader{name: name}
	r.source, err = open(r)
	r.rate, r.warned = cmp.Or(rate, r.Rate()), len(r.warnings)
	if err = cmp.Or(err, CheckRate(r.Rate()), CheckRate(r.rate)); err == nil && r.rate != r.Rate() {
		r.filter, err = designFilter(r.Rate(), r.rate)
	}
	if err != nil {
		r.Close()
		return nil, withPath(name, err)
	}
	return r, nil
}

func (r *Reader) warn(warning string) {
	if !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// UseFastSums, called before any reading, makes resampling several times faster. The filter is the same, but its sums are
// rounded in another order. Training does without it, so that a run always resumes on the samples that it began with.
func (r *Reader) UseFastSums() { r.isFast = true }

// UseCores lets so many cores decode ahead from now on, unless the recording is a live stream. The samples stay the same.
func (r *Reader) UseCores(cores int) {
	if cores > 1 && !r.isLive {
		r.cores = cores
	}
}

// Select, called before any reading, makes the reader give one channel, counted from 1. 0 keeps the mean.
func (r *Reader) Select(channel int) error {
	if channel < 0 || channel > r.Channels() {
		return withPath(r.name, fmt.Errorf("it has %s, so there is no channel %d", wording.Count(r.Channels(), "channel"), channel))
	}
	r.channel = channel
	return nil
}

// Read fills dst and returns len(dst), unless the recording ends first: then it returns the number of samples left with
// io.EOF. Where the recording is cut off or damaged, it returns those before that place with another error.
func (r *Reader) Read(dst []float32) (int, error) {
	n := 0
	for n < len(dst) {
		if len(r.pending) == 0 {
			if r.err != nil {
				return n, r.err
			}
			r.advance()
		}
		copied := copy(dst[n:], r.pending)
		r.pending = r.pending[copied:]
		n, r.given = n+copied, r.given+copied
	}
	return n, nil
}

// ReadAtMost returns the recording's samples, and stops decoding soon after the limit.
func (r *Reader) ReadAtMost(limit int) ([]float32, error) {
	samples := make([]float32, limit) // pages that are never written cost no memory
	n, err := r.Read(samples)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return samples[:n], nil
}

// Duration returns the seconds decoded so far: after io.EOF, the recording's exact length.
func (r *Reader) Duration() float64 {
	return float64(r.frames) / float64(r.source.format.SampleRate)
}

// Name returns the path or name that errors start with.
func (r *Reader) Name() string { return r.name }

// Rate returns the recording's own sampling rate, in Hz.
func (r *Reader) Rate() int { return r.source.format.SampleRate }

// Channels returns the number of channels before they are mixed down.
func (r *Reader) Channels() int { return r.source.format.NumChannels }

// Warnings returns what a user should know about the part that has been read, such as a header that was wrong.
func (r *Reader) Warnings() []string { return r.warnings[:r.warned:r.warned] }

// Close releases the file. As nothing was written to it, there is no failure worth reporting.
func (r *Reader) Close() {
	if r.source.close != nil {
		r.source.close()
		r.source.close = nil
	}
	if r.file != nil {
		_ = r.file.Close()
	}
	r.releaseBatches()
	r.held.dropBefore(r.frames)
	r.pending, r.held, r.err = nil, nil, cmp.Or(r.err, withPath(r.name, fs.ErrClosed))
}

// advance puts the next batch's samples in pending. After the last, it sets err.
func (r *Reader) advance() {
	b := r.nextBatch()
	r.pending, r.frames, r.warned, r.err = b.samples, r.frames+int64(b.frames), b.warned, b.err
	if r.held != nil {
		r.held.add(b.takePlanes())
	}
	if errors.Is(r.err, io.EOF) && r.frames == 0 && !r.hasJumped {
		r.err = errEmpty
	}
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		r.err = withPath(r.name, r.err)
	}
}

// withPath puts the path before an error, without repeating one that the error already has.
func withPath(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
