// Package audio turns recordings into mono samples at a chosen rate, with full scale at 1. It decodes WAV, FLAC, Ogg
// Vorbis and MP3 itself, and other formats with ffmpeg if that is installed.
package audio

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/tphakala/simd/f32"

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
	source    stream
	channel   int        // counted from 1; 0 is the mean
	rate      int        // of the samples given
	resampler *resampler // nil when the rates agree
	frames    int64
	given     int // samples
	mono      []float32
	pending   []float32
	held      *heldFrames // nil unless the channels may be wanted apart
	warnings  []string
	err       error
}

// Open starts reading the recording at path, as mono at rate Hz. Rate 0 keeps the file's own.
// The format is recognised by content, never by name.
func Open(path string, rate int) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withPath(path, err)
	}
	size := int64(unknownSize)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	r, err := newReader(path, rate, func(warn func(string)) (stream, error) {
		s, err := recognise(bufio.NewReader(file), size, warn)
		if refusal, ok := errors.AsType[*unsupportedError](err); ok && refusal.demuxer != "" && size != unknownSize {
			return openWithFFmpeg(file, size, refusal)
		}
		return s, err
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

func newReader(name string, rate int, open func(warn func(string)) (stream, error)) (_ *Reader, err error) {
	r := &Reader{name: name}
	r.source, err = open(func(warning string) {
		if !slices.Contains(r.warnings, warning) {
			r.warnings = append(r.warnings, warning)
		}
	})
	r.rate = cmp.Or(rate, r.Rate())
	if err = cmp.Or(err, CheckRate(r.Rate()), CheckRate(r.rate)); err == nil && r.rate != r.Rate() {
		r.resampler, err = newResampler(r.Rate(), r.rate)
	}
	if err != nil {
		r.Close()
		return nil, withPath(name, err)
	}
	return r, nil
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

// ReadAtMost returns the recording's samples, and decodes none beyond the limit.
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
func (r *Reader) Warnings() []string { return r.warnings }

// Close releases the file. As nothing was written to it, there is no failure worth reporting.
func (r *Reader) Close() {
	if r.source.close != nil {
		r.source.close()
	}
	if r.file != nil {
		_ = r.file.Close()
	}
	if r.held != nil {
		heldPool.Put(r.held)
		r.held = nil
	}
}

// advance decodes one block into pending. After the last, it sets err.
func (r *Reader) advance() {
	block, err := r.decode()
	if r.err = err; err != nil && !errors.Is(err, io.EOF) {
		r.err = withPath(r.name, err)
	}
	if r.held != nil {
		r.held.add(block)
	}
	if channels := r.Channels(); channels > 1 {
		r.mono = slices.Grow(r.mono[:0], len(block)/channels)[:len(block)/channels]
		if r.channel == 0 {
			mixDown(r.mono, block, channels)
		} else {
			pick(r.mono, block, channels, r.channel-1)
		}
		block = r.mono
	}
	switch {
	case r.resampler == nil:
		r.pending = block
	case err != nil:
		r.pending = r.resampler.finish()
	default:
		r.pending = r.resampler.push(block)
	}
}

func (r *Reader) decode() (block []float32, err error) {
	defer recoverDamage(&err)
	block, err = r.source.next()
	if errors.Is(err, io.EOF) && r.frames == 0 {
		return nil, errEmpty
	}
	if sum := float64(f32.Sum(block)); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, errNonFinite
	}
	r.frames += int64(len(block) / r.Channels())
	return block, err
}

// withPath puts the path before an error, without repeating one that the error already has.
func withPath(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
