package audio

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"
)

// blockSamples is how many samples a decoder takes at a time: few enough to stay in the processor's cache.
const blockSamples = 1 << 14

// Formats names the formats that can be read, for messages.
const Formats = "WAV, FLAC, Ogg Vorbis or MP3, and others through ffmpeg"

var errNotAudio = errors.New("not audio in a known format (" + Formats + "): if it is a recording, convert it to PCM WAV")

// A stream is a running decoder.
type stream struct {
	format goaudio.Format
	// next returns the following frames with their channels interleaved, valid until the next call, or none and an error.
	next  func() ([]float32, error)
	close func() // may be nil
}

// recognise starts the decoder that the first bytes call for. No decoder seeks, so pipes work too. Oddities that do not
// keep the recording from being read go to warn.
func recognise(in *bufio.Reader, size int64, warn func(string)) (s stream, err error) {
	defer recoverDamage(&err)
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return s, errEmpty
	} else if err != nil {
		return s, err
	}
	tagged, err := skipID3(in)
	if err != nil {
		return s, err
	}
	found := containerOf(in)
	switch {
	case found == flacContainer:
		s, err = openFLAC(in, warn)
	case found == oggContainer:
		s, err = openVorbis(in)
	case found == wavContainer, found == nil && startsWith(in, "RIFF"):
		found = wavContainer
		s, err = openWAV(in, size, warn)
	case found != nil:
		err = unsupported(found.name)
	case tagged || startsWith(in, "\xff", "\x00\x00\x00\x00"):
		found = mp3Container
		s, err = openMP3(in)
	default:
		err = errNotAudio
	}
	if refusal, ok := errors.AsType[*unsupportedError](err); ok {
		refusal.demuxer = found.demuxer
	}
	return s, err
}

// skipID3 passes over any ID3v2 tags, which taggers also put before FLAC.
func skipID3(in *bufio.Reader) (found bool, err error) {
	const headerSize, hasFooter = 10, 0x10
	for ; startsWith(in, "ID3"); found = true {
		header, err := in.Peek(headerSize)
		if err != nil {
			return found, corruption(err)
		}
		size := 0
		for _, digit := range header[6:] {
			size = size<<7 | int(digit&0x7f)
		}
		if header[5]&hasFooter != 0 {
			size += headerSize
		}
		if _, err := in.Discard(headerSize + size); err != nil {
			return found, corruption(err)
		}
	}
	return found, nil
}

// mixDown writes the means of interleaved frames to mono.
func mixDown(mono, frames []float32, channels int) {
	if channels == 2 {
		var left, right [1024]float32
		for at := 0; at < len(mono); at += len(left) {
			n := min(len(mono)-at, len(left))
			f32.Deinterleave2(left[:n], right[:n], frames[2*at:][:2*n])
			f32.Add(left[:n], left[:n], right[:n])
			f32.Scale(mono[at:][:n], left[:n], 0.5)
		}
		return
	}
	for i := range mono {
		var sum float32
		for _, sample := range frames[i*channels:][:channels] {
			sum += sample
		}
		mono[i] = sum / float32(channels)
	}
}

// pick writes one channel of interleaved frames to mono.
func pick(mono, frames []float32, channels, channel int) {
	for i := range mono {
		mono[i] = frames[i*channels+channel]
	}
}

// An unsupportedError names audio that this package has no decoder for.
type unsupportedError struct {
	encoding string
	demuxer  string // with which ffmpeg may read it
}

func unsupported(encoding string) error { return &unsupportedError{encoding: encoding} }

func (e *unsupportedError) Error() string {
	return e.encoding + " is not supported: convert it to PCM WAV"
}

// corruption reports an error from a point where more data was expected, as truncation or as damage.
func corruption(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return fmt.Errorf("damaged: %w", err)
}

// recoverDamage reports a panic as an error, because damaged input can make the codec libraries index out of range.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("damaged: the decoder failed (%v)", cause)
	}
}
