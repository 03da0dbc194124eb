// Package mp3 decodes single frames of Layer III, in MPEG-1, 2 and 2.5.
package mp3

import "encoding/binary"

// HeaderSize is the bytes of a [Header].
const HeaderSize = 4

// A Header is the 32 bits that open a frame.
type Header uint32

// HeaderOf returns 0, which is not valid, for too few bytes.
func HeaderOf(frame []byte) Header {
	if len(frame) < HeaderSize {
		return 0
	}
	return Header(binary.BigEndian.Uint32(frame))
}

// Values of version.
const (
	mpeg25 = iota
	mpegReserved
	mpeg2
	mpeg1
)

var versions = [...]struct {
	rates    [3]int // in Hz, by rateIndex
	granules int    // in a frame
	sideInfo [2]int // bytes, for one channel and for two
	kilobits [15]int
}{
	mpeg1:  {[3]int{44100, 48000, 32000}, 2, [2]int{17, 32}, [15]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}},
	mpeg2:  {[3]int{22050, 24000, 16000}, 1, [2]int{9, 17}, [15]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
	mpeg25: {[3]int{11025, 12000, 8000}, 1, [2]int{9, 17}, [15]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
}

func (h Header) version() int      { return int(h >> 19 & 3) }
func (h Header) bitrateIndex() int { return int(h >> 12 & 15) }
func (h Header) rateIndex() int    { return int(h >> 10 & 3) }
func (h Header) granules() int     { return versions[h.version()].granules }
func (h Header) checksumSize() int { return 2 - 2*int(h>>16&1) }
func (h Header) isJoint() bool     { return h>>6&3 == 1 }
func (h Header) isMidSide() bool   { return h.isJoint() && h>>5&1 == 1 }
func (h Header) isIntensity() bool { return h.isJoint() && h>>4&1 == 1 }

// IsValid reports whether this is Layer III at a stated bit rate. The other methods need that.
func (h Header) IsValid() bool {
	return h>>21 == 0x7ff && h.version() != mpegReserved && h>>17&3 == 1 &&
		h.bitrateIndex() != 0 && h.bitrateIndex() != 15 && h.rateIndex() != 3
}

// Rate is in Hz.
func (h Header) Rate() int { return versions[h.version()].rates[h.rateIndex()] }

// Samples is the length of each channel.
func (h Header) Samples() int { return h.granules() * lines }

// Channels is 1 or 2.
func (h Header) Channels() int {
	if h>>6&3 == 3 {
		return 1
	}
	return 2
}

// Size is the frame's bytes, with the header.
func (h Header) Size() int {
	return h.Samples()*versions[h.version()].kilobits[h.bitrateIndex()]*1000/8/h.Rate() + int(h>>9&1)
}

// SideInfoSize is the bytes between the header, or its checksum, and the frame's data.
func (h Header) SideInfoSize() int { return versions[h.version()].sideInfo[h.Channels()-1] }

// History is how many frames must be decoded before the next one comes out right.
func (h Header) History() int { return 2 / h.granules() }

// A Reservoir holds the end of the data of earlier frames, where that of the next may start.
type Reservoir struct{ data []byte }

// Complete appends a frame to dst, with the data that it borrows put before its own. If that data is missing, as after a
// cut, the frame is left with none, and is silent.
func (r *Reservoir) Complete(dst, frame []byte) []byte {
	const maxBorrowed = 511
	h := HeaderOf(frame)
	sideInfo := HeaderSize + h.checksumSize()
	own := sideInfo + h.SideInfoSize()
	start := len(r.data) - int(binary.BigEndian.Uint16(frame[sideInfo:])>>(9-h.granules()))
	r.data = append(r.data, frame[own:]...)
	if dst = append(dst, frame[:own]...); start >= 0 {
		dst = append(dst, r.data[start:]...)
	}
	r.data = append(r.data[:0], r.data[max(len(r.data)-maxBorrowed, 0):]...)
	return dst
}
