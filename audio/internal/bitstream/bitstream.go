// Package bitstream reads numbers and prefix codes from bytes, the highest bit first.
package bitstream

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Valid is the fewest bits of a word from [Bits.At] that belong to the stream.
const Valid = 57

const wordBytes = 8

// Bits is some bytes, followed by endless zeros. It is small enough for an inner loop to keep in registers.
type Bits struct {
	first *byte // of size+wordBytes
	size  uint
}

// At returns the bits from a position on, the first of them highest.
func (b Bits) At(position uint) uint64 {
	word := (*[wordBytes]byte)(unsafe.Add(unsafe.Pointer(b.first), min(position/8, b.size)))
	return binary.BigEndian.Uint64(word[:]) << (position % 8)
}

// After returns at least 32 bits from position+length on. It mostly fetches them before the length is known, which halves
// the time from one code word to the next.
func (b Bits) After(position, length uint) uint64 {
	if length > Valid-32 {
		return b.At(position + length)
	}
	return b.At(position) << length
}

// Len is the number of bits before the zeros.
func (b Bits) Len() uint { return 8 * b.size }

// A Reader moves through a copy of some bytes. It can be used once it has been reset.
type Reader struct {
	Bits
	Position uint
	padded   []byte
}

// Reset starts on other bytes, and returns the reader's copy of them.
func (r *Reader) Reset(data []byte) []byte {
	r.padded = append(append(r.padded[:0], data...), make([]byte, wordBytes)...)
	r.Bits, r.Position = Bits{&r.padded[0], uint(len(data))}, 0
	return r.padded[:len(data)]
}

// IsPastEnd reports whether more bits have been read than there are.
func (r *Reader) IsPastEnd() bool { return r.Position > r.Len() }

// Read returns a number of up to 32 bits.
func (r *Reader) Read(count int) int {
	word := r.At(r.Position)
	r.Position += uint(count)
	return int(word >> uint(64-count))
}

// Flag reads one bit.
func (r *Reader) Flag() bool { return r.Read(1) == 1 }

// Signed reads a number in two's complement.
func (r *Reader) Signed(count int) int32 {
	return int32(r.Read(count)<<uint(32-count)) >> uint(32-count)
}

// Symbol reads a code word, and returns its value.
func (r *Reader) Symbol(c *Code) int {
	value, length := c.Lookup(r.At(r.Position))
	r.Position += length
	return int(value)
}

// Mirror reverses the bits of each byte, for formats that put the lowest first.
func Mirror(data []byte) {
	for ; len(data) >= wordBytes; data = data[wordBytes:] {
		binary.BigEndian.PutUint64(data, bits.Reverse64(binary.LittleEndian.Uint64(data)))
	}
	for i, b := range data {
		data[i] = bits.Reverse8(b)
	}
}
