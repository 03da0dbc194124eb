package audio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log"
	"slices"
	"sync"

	goaudio "github.com/go-audio/audio"
	"github.com/mewkiz/flac"
)

func openFLAC(in *bufio.Reader, warn func(string)) (stream, error) {
	decoder, err := flac.New(in)
	if err != nil {
		return stream{}, corruption(err)
	}
	info := decoder.Info
	if info.BitsPerSample > 24 {
		return stream{}, unsupported("FLAC of more than 24 bits")
	}
	if info.SampleRate == 24000 || info.SampleRate == 176400 {
		silenceFLAC()
	}
	format := goaudio.Format{NumChannels: int(info.NChannels), SampleRate: int(info.SampleRate)}
	scale := 1 / float32(int(1)<<(info.BitsPerSample-1))
	var block []float32
	var decoded uint64
	isFinished := false // the encoder has written its last frame, which is shorter than the others
	return stream{format: format, next: func() ([]float32, error) {
		if stated := info.NSamples; stated > 0 && decoded >= stated { // an encoder that writes to a pipe leaves it at 0
			if !startsWith(in, "\xff\xf8", "\xff\xf9") { // only tags follow
				return nil, io.EOF
			}
			warn(understated)
		}
		_, atEnd := in.Peek(1)
		switch {
		case !errors.Is(atEnd, io.EOF):
		case info.NSamples == 0:
			return nil, io.EOF
		case isFinished || 2*decoded == info.NSamples: // some recorders state twice the length
			warn(overstated)
			return nil, io.EOF
		}
		frame, err := decoder.Next()
		if err == nil {
			frame.BitsPerSample = info.BitsPerSample // A frame may leave it to the stream's header.
			err = frame.Parse()
		}
		if err != nil {
			return nil, corruption(err)
		}
		channels, frames := format.NumChannels, int(frame.BlockSize)
		if len(frame.Subframes) != channels {
			return nil, errors.New("damaged: its number of channels changes")
		}
		block = slices.Grow(block[:0], frames*channels)[:frames*channels]
		for c, channel := range frame.Subframes {
			for i, sample := range channel.Samples[:frames] {
				block[i*channels+c] = float32(sample) * scale
			}
		}
		decoded += uint64(frames)
		isFinished = frame.HasFixedBlockSize && frame.BlockSize < info.BlockSizeMin
		return block, nil
	}}, nil
}

// silenceFLAC filters the standard logger. At two sampling rates, the library logs a request for test files with
// every frame.
var silenceFLAC = sync.OnceFunc(func() { log.SetOutput(flacLogFilter{log.Writer()}) })

type flacLogFilter struct{ io.Writer }

func (w flacLogFilter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("The flac library test cases")) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
