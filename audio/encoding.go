package audio

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/tphakala/simd/f32"
)

// WAV format tags.
const (
	tagInteger    = 0x0001
	tagMSADPCM    = 0x0002
	tagFloat      = 0x0003
	tagALaw       = 0x0006
	tagMuLaw      = 0x0007
	tagIMAADPCM   = 0x0011
	tagMP3        = 0x0055
	tagExtensible = 0xfffe
)

// An encoding is one way in which WAV stores a sample.
type encoding struct {
	tag     uint16
	width   int // bytes
	convert func(dst []float32, src []byte)
}

var encodings = []encoding{
	{tagInteger, 1, byTable(func(b byte) int { return (int(b) - 128) << 8 })},
	{tagALaw, 1, byTable(expandALaw)},
	{tagMuLaw, 1, byTable(expandMuLaw)},
	int16Encoding,
	{tagInteger, 3, func(dst []float32, src []byte) {
		whole := unsafe.Slice((*int32)(unsafe.Pointer(&dst[0])), len(dst))
		whole[0] = int32(src[0])<<8 | int32(le.Uint16(src[1:]))<<16
		for i := 1; i < len(whole); i++ {
			whole[i] = int32(le.Uint32(src[3*i-1:3*i+3]) &^ 0xff)
		}
		f32.Int32ToFloat32Scale(dst, whole, 1.0/(1<<31))
	}},
	{tagInteger, 4, func(dst []float32, src []byte) {
		for i := range dst {
			dst[i] = float32(int32(le.Uint32(src[4*i:]))) / (1 << 31)
		}
	}},
	float32Encoding,
	{tagFloat, 8, func(dst []float32, src []byte) {
		for i := range dst {
			dst[i] = float32(math.Float64frombits(le.Uint64(src[8*i:])))
		}
	}},
}

var errMP3InWAV = errors.New("it holds MP3")

func findEncoding(tag uint16, width int) (encoding, error) {
	for _, e := range encodings {
		if e.tag == tag && e.width == width {
			return e, nil
		}
	}
	switch tag {
	case tagMSADPCM, tagIMAADPCM:
		return encoding{}, unsupported("ADPCM")
	case tagMP3:
		return encoding{}, errMP3InWAV
	}
	return encoding{}, unsupported(fmt.Sprintf("WAV encoding %#04x at %d bits", tag, 8*width))
}

// These take the machine to be little-endian, as the model file does.
var (
	int16Encoding = encoding{tagInteger, 2, func(dst []float32, src []byte) {
		f32.Int16ToFloat32Scale(dst, unsafe.Slice((*int16)(unsafe.Pointer(&src[0])), len(src)/2)[:len(dst)], 1.0/(1<<15))
	}}
	float32Encoding = encoding{tagFloat, 4, func(dst []float32, src []byte) { copy(bytesOf(dst), src) }}
)

func bytesOf(samples []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(samples))), 4*len(samples))
}

// byTable converts one-byte samples, given how each expands to 16 bits.
func byTable(expand func(byte) int) func([]float32, []byte) {
	var table [256]float32
	for code := range table {
		table[code] = float32(expand(byte(code))) / (1 << 15)
	}
	return func(dst []float32, src []byte) {
		for i := range dst {
			dst[i] = table[src[i]]
		}
	}
}

// The laws of G.711 are tiny floats: a sign, three bits of exponent and four of mantissa.

func expandALaw(code byte) int {
	code ^= 0x55
	magnitude := int(code&0xf)<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		magnitude = (magnitude + 0x100) << (exponent - 1)
	}
	if code&0x80 == 0 {
		return -magnitude
	}
	return magnitude
}

func expandMuLaw(code byte) int {
	const bias = 0x84
	code = ^code
	magnitude := (int(code&0xf)<<3+bias)<<(code>>4&7) - bias
	if code&0x80 != 0 {
		return -magnitude
	}
	return magnitude
}
