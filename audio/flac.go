package audio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log"
	"sync"

	goaudio "github.com/go-audio/audio"
	"github.com/mewkiz/flac"
)

func openFLAC(in *bufio.Reader) (stream, error) {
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
	var mono []float32
	var decoded uint64
	return stream{format, func() ([]float32, error) {
		declared := info.NSamples > 0 // an encoder that writes to a pipe leaves it at 0
		if declared && decoded >= info.NSamples {
			return nil, io.EOF
		}
		frame, err := decoder.Next()
		if errors.Is(err, io.EOF) && !declared {
			return nil, io.EOF
		}
		if err == nil {
			frame.BitsPerSample = info.BitsPerSample // A frame may leave it to the stream's header.
			err = frame.Parse()
		}
		if err != nil {
			return nil, corruption(err)
		}
		scale := 1 / float32(len(frame.Subframes)<<(info.BitsPerSample-1))
		mono = mono[:0]
		for i := range int(frame.BlockSize) {
			var sum int32
			for _, channel := range frame.Subframes {
				sum += channel.Samples[i]
			}
			mono = append(mono, float32(sum)*scale)
		}
		decoded += uint64(len(mono))
		return mono, nil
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
