package audio

import (
	"cmp"
	"errors"
	"io"

	goaudio "github.com/go-audio/audio"
	"github.com/tphakala/simd/f32"
)

// pcm is interleaved samples that are not compressed.
type pcm struct {
	in  io.Reader
	end error
}

// stream returns each packet as soon as it has arrived, so that a live stream is not delayed.
func (p *pcm) stream(format goaudio.Format, e encoding) stream {
	const packetSamples, pieceSamples = 1 << 14, 1 << 11
	channels, frameSize := format.NumChannels, format.NumChannels*e.width
	c := &codec{isFloat: e.tag == tagFloat, newDecoder: func() decoder {
		return &pcmDecoder{e, make([]float32, max(pieceSamples/channels, 1)*channels), make([][]float32, channels)}
	}}
	return stream{format: format, next: func(room []byte) (packet, error) {
		raw, n := resize(room, max(packetSamples/channels, 1)*frameSize), 0
		for p.end == nil && (n == 0 || n%frameSize != 0) {
			var more int
			more, p.end = p.in.Read(raw[n:cmp.Or((n+frameSize-1)/frameSize*frameSize, len(raw))])
			n += more
		}
		switch frames := n / frameSize; {
		case frames > 0:
			return packet{c, raw[:frames*frameSize], frames, 0, frames}, nil
		case errors.Is(p.end, io.EOF):
			return packet{}, io.EOF
		}
		return packet{}, corruption(p.end)
	}}
}

// A pcmDecoder works in pieces that stay in the fastest cache.
type pcmDecoder struct {
	encoding
	piece []float32
	rest  [][]float32
}

func (d *pcmDecoder) Decode(channels [][]float32, raw []byte) error {
	if len(channels) == 1 {
		d.convert(channels[0], raw)
		return nil
	}
	for at := 0; at < len(channels[0]); at += len(d.piece) / len(channels) {
		for c := range channels {
			d.rest[c] = channels[c][at:]
		}
		piece := d.piece[:min(len(d.piece), len(d.rest[0])*len(channels))]
		d.convert(piece, raw[at*len(channels)*d.width:])
		f32.DeinterleaveN(d.rest, piece)
	}
	return nil
}
