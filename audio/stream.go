package audio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	goaudio "github.com/go-audio/audio"
)

// blockSamples is how many samples a decoder takes at a time: few enough to stay in the processor's cache.
const blockSamples = 1 << 14

// Formats names the formats that can be read, for messages.
const Formats = "WAV, FLAC, Ogg Vorbis or MP3"

var errNotAudio = errors.New("not audio in a known format (" + Formats + ")")

// A stream is a running decoder.
type stream struct {
	format goaudio.Format
	// next returns the following mono samples, valid until the next call, or none and io.EOF.
	next func() ([]float32, error)
}

// recognise starts the decoder that the first bytes call for. No decoder seeks, so pipes work too.
func recognise(in *bufio.Reader, size int64) (s stream, err error) {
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
	switch {
	case startsWith(in, "RIFF", "RF64", "BW64"):
		return openWAV(in, size)
	case startsWith(in, "fLaC"):
		return openFLAC(in)
	case startsWith(in, "OggS"):
		return openVorbis(in)
	case startsWith(in, "RIFX"):
		return s, unsupported("big-endian WAV (RIFX)")
	case tagged || startsWith(in, "\xff", "\x00\x00\x00\x00"):
		return openMP3(in)
	}
	return s, errNotAudio
}

func startsWith(in *bufio.Reader, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if head, _ := in.Peek(len(prefix)); bytes.Equal(head, []byte(prefix)) {
			return true
		}
	}
	return false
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

// mixDown replaces interleaved frames by their means, in place.
func mixDown(samples []float32, channels int) []float32 {
	mono := samples[:len(samples)/channels]
	switch channels {
	case 1:
	case 2:
		for i := range mono {
			mono[i] = (samples[2*i] + samples[2*i+1]) / 2
		}
	default:
		for i := range mono {
			var sum float32
			for _, sample := range samples[i*channels:][:channels] {
				sum += sample
			}
			mono[i] = sum / float32(channels)
		}
	}
	return mono
}

func unsupported(encoding string) error {
	return fmt.Errorf("%s is not supported: convert it to PCM WAV", encoding)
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
