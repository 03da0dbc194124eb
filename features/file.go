package features

import (
	goaudio "github.com/go-audio/audio"

	"github.com/resct/resct-gpu/audio"
)

// ReadFile reads a recording for [Settings.Compute]. Of one that is too long, it reads only enough for Compute to refuse it.
func (s Settings) ReadFile(path string) (goaudio.Buffer, error) {
	reader, err := audio.Open(path, s.Rate)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	samples, err := reader.ReadAtMost(MaxComputeSeconds*s.Rate + 1)
	return audio.Mono(samples, s.Rate), err
}
