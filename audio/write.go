package audio

import (
	"errors"
	"io"
	"os"

	"github.com/go-audio/wav"
	"github.com/tphakala/simd/f32"
)

// WriteWAV saves mono samples as 16-bit PCM, rounded to nearest and clipped at full scale.
func WriteWAV(path string, samples []float32, rate int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(EncodeWAV(file, samples, rate), file.Close())
}

// EncodeWAV is [WriteWAV] into an open file.
func EncodeWAV(file io.WriteSeeker, samples []float32, rate int) (err error) {
	rounded := make([]int16, len(samples))
	f32.Float32ToInt16Scale(rounded, samples, 1<<15)
	// The wrapper hides the *os.File, on which the encoder would call Sync for every clip.
	encoder := wav.NewEncoder(struct{ io.WriteSeeker }{file}, 1, 16, 1, tagInteger)
	encoder.SampleRate = rate // NewEncoder would have allocated a minute of audio at this rate
	// The encoder's Write allocates for every sample, so all samples go in as one frame. Close then computes the data's
	// size from NumChans.
	if err = encoder.WriteFrame(rounded); err == nil {
		encoder.NumChans = len(rounded)
		err = encoder.Close()
	}
	return err
}
