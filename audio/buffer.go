package audio

import (
	"bytes"
	"errors"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"
)

// OpenBuffer is Open for a recording held in memory. It leaves the buffer unchanged.
func OpenBuffer(buffer goaudio.Buffer, rate int) (*Reader, error) {
	return newReader("audio buffer", rate, func(*Reader) (stream, error) { return bufferStream(buffer) })
}

// Mono wraps samples at rate Hz in a buffer.
func Mono(samples []float32, rate int) *goaudio.Float32Buffer {
	return &goaudio.Float32Buffer{Format: &goaudio.Format{NumChannels: 1, SampleRate: rate}, Data: samples}
}

func bufferStream(buffer goaudio.Buffer) (stream, error) {
	if buffer == nil || buffer.PCMFormat() == nil || buffer.PCMFormat().NumChannels < 1 {
		return stream{}, errors.New("its format gives no channel count")
	}
	integers, isInteger := buffer.(*goaudio.IntBuffer)
	if isInteger && integers.SourceBitDepth == 0 { // go-audio would guess it from the loudest sample
		return stream{}, errors.New("integer samples need their SourceBitDepth")
	}
	format, rest := *buffer.PCMFormat(), buffer.AsFloat32Buffer().Data
	if isInteger && integers.SourceBitDepth == 8 { // go-audio/wav leaves these unsigned
		f32.AddScalar(rest, rest, -1)
	}
	if len(rest)%format.NumChannels != 0 {
		return stream{}, errTruncated
	}
	return (&pcm{in: bytes.NewReader(bytesOf(rest))}).stream(format, float32Encoding), nil
}
