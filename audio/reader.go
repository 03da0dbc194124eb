// Package audio turns WAV, FLAC, Ogg Vorbis and MP3 recordings into mono samples at a chosen rate.
// Full scale is 1, and the mono mix is the mean of the channels.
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

	"github.com/tphakala/simd/f32"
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

// A Reader streams one recording in bounded memory. Its errors name the file.
type Reader struct {
	name      string
	file      *os.File
	source    stream
	resampler *resampler // nil when the rates agree
	frames    int64
	pending   []float32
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
	r, err := newReader(path, rate, func() (stream, error) { return recognise(bufio.NewReader(file), size) })
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

func newReader(name string, rate int, open func() (stream, error)) (*Reader, error) {
	source, err := open()
	r, own := &Reader{name: name, source: source}, source.format.SampleRate
	rate = cmp.Or(rate, own)
	if err = cmp.Or(err, CheckRate(own), CheckRate(rate)); err == nil && rate != own {
		r.resampler, err = newResampler(own, rate)
	}
	if err != nil {
		return nil, withPath(name, err)
	}
	return r, nil
}

// Read fills dst and returns len(dst), unless the recording ends first: then it returns the
// number of samples left with io.EOF. After any other error, what was read must be discarded.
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
		n += copied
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

// Channels returns the number of channels before they are mixed down.
func (r *Reader) Channels() int { return r.source.format.NumChannels }

// Close releases the file. As nothing was written to it, there is no failure worth reporting.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// advance decodes one block into pending, or sets err.
func (r *Reader) advance() {
	block, err := r.decode()
	switch {
	case errors.Is(err, io.EOF):
		r.pending, r.err = nil, io.EOF
		if r.resampler != nil {
			r.pending = r.resampler.finish()
		}
	case err != nil:
		r.err = withPath(r.name, err)
	case r.resampler != nil:
		r.pending = r.resampler.push(block)
	default:
		r.pending = block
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
	r.frames += int64(len(block))
	return block, err
}

// withPath puts the path before an error, without repeating one that the error already has.
func withPath(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
