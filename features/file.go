package features

import (
	"errors"
	"io"

	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/audio"
)

// ReadFile reads a recording for [Settings.Compute]. Of one that is too long, it reads only enough for Compute to refuse it.
func (s Settings) ReadFile(path string) (goaudio.Buffer, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	reader, err := audio.Open(path, s.Rate)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	samples, err := s.readMono(reader, s.MaxComputeSeconds()*s.Rate+1)
	return audio.Mono(samples, s.Rate), err
}

// readMono reads up to a limit, and mixes the channels as training does.
func (s Settings) readMono(reader *audio.Reader, limit int) (_ []float32, err error) {
	reader.KeepChannels()
	samples, read := make([]float32, limit), 0 // pages that are never written cost no memory
	for err == nil && read < limit {
		var n int
		n, err = reader.ReadMended(samples[read:min(read+s.ClipSamples, limit)])
		read += n
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return samples[:read], err
}
