package dataset

import (
	"errors"
	"io"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/version"
)

// lengthOf takes a recording for 16-bit PCM.
func lengthOf(reader *audio.Reader) float64 {
	return float64(version.Of(reader.Name()).Size-44) / float64(sampleBytes*reader.Channels()*reader.Rate())
}

func jump(reader *audio.Reader, samples int) error {
	_, err := reader.ReadAtMost(samples)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
