// Package flac decodes single frames of FLAC (RFC 9639), of up to 24 bits a sample.
package flac

import "math/bits"

// MaxHeaderSize is the most bytes that a frame's header takes.
const MaxHeaderSize = 16

// How a pair of channels may be stored. Lower values count independent channels, from 0.
const (
	leftSide = 8 + iota
	sideRight
	midSide
)

// A Header opens a frame.
type Header struct {
	Frames   int // samples in each channel
	Channels int
	// Number counts the stream's frames or, if IsVariable says that they differ in length, its samples.
	Number     int64
	IsVariable bool

	size, assignment int
}

// ParseHeader reports whether data starts with a header whose checksum is right.
func ParseHeader(data []byte) (h Header, ok bool) {
	if len(data) < 2 || data[0] != 0xff || data[1]&^1 != 0xf8 {
		return h, false
	}
	var b [MaxHeaderSize]byte
	copy(b[:], data)
	h = Header{IsVariable: b[1]&1 == 1, assignment: int(b[3] >> 4), size: 5}
	if h.Channels = h.assignment + 1; h.assignment >= leftSide {
		h.Channels = 2
	}
	lengthCode, rateCode, numberBytes := int(b[2]>>4), b[2]&15, bits.LeadingZeros8(^b[4])
	if lengthCode == 0 || rateCode == 15 || h.assignment > midSide || b[3]&1 != 0 || numberBytes == 1 || numberBytes == 8 {
		return h, false
	}
	for h.Number = int64(b[4] & (0x7f >> numberBytes)); h.size < 4+numberBytes; h.size++ { // as in UTF-8
		h.Number = h.Number<<6 | int64(b[h.size]&0x3f)
	}
	switch lengthCode {
	case 1:
		h.Frames = 192
	case 2, 3, 4, 5:
		h.Frames = 144 << lengthCode
	case 6:
		h.Frames, h.size = int(b[h.size])+1, h.size+1
	case 7:
		h.Frames, h.size = int(b[h.size])<<8+int(b[h.size+1])+1, h.size+2
	default:
		h.Frames = 1 << lengthCode
	}
	h.size += [16]int{12: 1, 13: 2, 14: 2}[rateCode] + 1
	return h, h.size <= len(data) && crc8(b[:h.size]) == 0
}

// Follows reports whether h has the number that comes after another header's.
func (h Header) Follows(before Header) bool {
	if h.IsVariable {
		return h.Number == before.Number+int64(before.Frames)
	}
	return h.Number == before.Number+1
}

func crc8(data []byte) (sum byte) {
	for _, b := range data {
		sum ^= b
		for range 8 {
			sum = sum<<1 ^ 7*(sum>>7)
		}
	}
	return sum
}
