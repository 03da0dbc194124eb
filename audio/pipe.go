package audio

import (
	"fmt"
	"io"

	goaudio "github.com/go-audio/audio"
)

const maxRawChannels = 1024

// OpenPipe is Open for bytes of unknown length, such as a live stream. If raw is set, they have no header, and are
// 16-bit little-endian samples of that format. Errors carry the name.
func OpenPipe(name string, in io.Reader, raw *goaudio.Format, rate int) (*Reader, error) {
	return newReader(name, rate, func(r *Reader) (stream, error) {
		r.isLive = true
		switch {
		case raw == nil:
			return recognise(pipeInput(in, r.warn))
		case raw.NumChannels < 1 || raw.NumChannels > maxRawChannels:
			return stream{}, fmt.Errorf("raw samples have 1 to %d channels, not %d", maxRawChannels, raw.NumChannels)
		}
		return (&pcm{in: in}).stream(*raw, int16Encoding), nil
	})
}
