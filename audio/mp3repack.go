package audio

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// An mp3Repacker works around a fault of the library: at 22.05 kHz it takes some padded frames
// to be one byte short, and then decodes the frames that borrow that byte as noise. From the
// first such frame on, each is rewritten as a largest frame that holds all its own data.
type mp3Repacker struct {
	reservoir []byte // the end of earlier frames' data, which a frame may borrow
	active    bool
}

func (p *mp3Repacker) repack(frame []byte) ([]byte, error) {
	const maxBorrowed = 255
	h := mp3Header(binary.BigEndian.Uint32(frame))
	if h.rate() != 22050 {
		return frame, nil
	}
	sideInfo := frame[mp3HeaderSize+h.checksumSize():][:h.sideInfoSize()]
	data := frame[mp3HeaderSize+h.checksumSize()+h.sideInfoSize():]
	borrowed := p.reservoir[max(len(p.reservoir)-int(sideInfo[0]), 0):]
	p.reservoir = append(p.reservoir[max(len(p.reservoir)-maxBorrowed, 0):], data...)

	librarySize := (144*1000*h.kilobits()/h.rate() + h.padding()) / 2
	if p.active = p.active || librarySize != h.size(); !p.active {
		return frame, nil
	}
	largest := h.largestPlain()
	packed := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(largest)), []byte{0}, sideInfo[1:], borrowed, data)
	if len(packed) > largest.size() {
		return nil, unsupported(fmt.Sprintf("MP3 at 22.05 kHz and %d kbit/s", h.kilobits()))
	}
	return append(packed, make([]byte, largest.size()-len(packed))...), nil
}
