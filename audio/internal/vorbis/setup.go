// Package vorbis decodes single packets of Vorbis I.
package vorbis

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/resct/resct-gpu/audio/internal/bitstream"
)

var (
	// ErrFloor0 is the error for a part of the format that encoders gave up before its first release.
	ErrFloor0 = errors.New("it uses floor 0")

	errHeader = errors.New("a header breaks the rules of Vorbis")
	errPacket = errors.New("a packet breaks the rules of Vorbis")
)

// maxNumbers bounds the words and values of all codebooks, which a few bytes could make huge. Usual files have a tenth.
const maxNumbers = 1 << 22

// A Setup is what the headers of a stream say. Any number of decoders may share it.
type Setup struct {
	Channels, Rate int

	transforms [2]*transform // for short and long blocks
	books      []codebook
	modes      []mode
}

type codebook struct {
	*bitstream.Code
	dimensions int
	vectors    []float32 // [word, dimension]; nil if the words are only numbers
}

type mode struct {
	size int // an index of transforms
	*mapping
}

type mapping struct {
	couplings [][2]int // the channels of a magnitude and of an angle
	floors    []*floor // by channel
	submaps   []submap
}

type submap struct {
	channels []int
	*residue
}

// A reader takes the lowest bit of each byte first.
type reader struct {
	bitstream.Reader
	isWrong bool // a header has broken a rule
}

func (r *reader) reset(data []byte) { bitstream.Mirror(r.Reset(data)) }

func (r *reader) number(count int) int {
	word := bits.Reverse32(uint32(r.At(r.Position) >> 32))
	r.Position += uint(count)
	return int(word) & (1<<count - 1)
}

// index reads a number that must be below a limit, and returns 0 if it is not.
func (r *reader) index(count, limit int) int {
	if x := r.number(count); r.need(x < limit) {
		return x
	}
	return 0
}

func (r *reader) need(rule bool) bool {
	r.isWrong = r.isWrong || !rule || r.IsPastEnd()
	return !r.isWrong
}

// list reads a count, less one, and then so many items.
func list[T any](r *reader, countBits int, item func() T) []T {
	items := make([]T, r.number(countBits)+1)
	for i := range items {
		items[i] = item()
	}
	return items
}

// NewSetup reads a stream's first and third packets.
func NewSetup(identification, setup []byte) (*Setup, error) {
	id, isFirst := bytes.CutPrefix(identification, []byte("\x01vorbis\x00\x00\x00\x00"))
	setup, isThird := bytes.CutPrefix(setup, []byte("\x05vorbis"))
	if !isFirst || !isThird || len(id) < 19 {
		return nil, errHeader
	}
	s := &Setup{Channels: int(id[0]), Rate: int(binary.LittleEndian.Uint32(id[1:]))}
	short, long := int(id[17]&15), int(id[17]>>4)
	if s.Channels == 0 || short < leastBlockBits || short > long || long > mostBlockBits {
		return nil, errHeader
	}
	s.transforms = [2]*transform{transforms[short](), transforms[long]()}

	r, room, hasFloor0 := new(reader), maxNumbers, false
	r.reset(setup)
	s.books = list(r, 8, func() codebook { return readCodebook(r, &room) })
	list(r, 6, func() int { return r.index(16, 1) }) // placeholders
	floors := list(r, 6, func() *floor {
		hasFloor0 = hasFloor0 || r.index(16, 2) == 0 && !r.isWrong
		return s.readFloor(r)
	})
	residues := list(r, 6, func() *residue { return s.readResidue(r) })
	mappings := list(r, 6, func() *mapping { return s.readMapping(r, floors, residues) })
	s.modes = list(r, 6, func() mode {
		size := r.number(1)
		r.index(32, 1)
		return mode{size, mappings[r.index(8, len(mappings))]}
	})
	if hasFloor0 {
		return nil, ErrFloor0
	} else if !r.need(r.Flag()) {
		return nil, errHeader
	}
	return s, nil
}

func readCodebook(r *reader, room *int) (c codebook) {
	const signature, maxValue = 0x564342, 1e12
	r.need(r.number(24) == signature)
	c.dimensions = r.number(16)
	words := r.number(24)
	if *room -= words; !r.need(*room >= 0) {
		return c
	}
	var err error
	c.Code, err = bitstream.NewCode(readLengths(r, words), func(word int) uint32 { return uint32(word) })
	kind := r.index(4, 3)
	if !r.need(err == nil) || kind == 0 {
		return c
	}
	if *room -= words * c.dimensions; !r.need(*room >= 0 && words*c.dimensions > 0) {
		return c
	}
	least, step, valueBits, accumulates := unpack(r.number(32)), unpack(r.number(32)), r.number(4)+1, r.Flag()
	count := words * c.dimensions
	if kind == 1 { // the digits of a word's number choose its values
		count = int(math.Pow(float64(words)+0.5, 1/float64(c.dimensions)))
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(float32(r.number(valueBits))*step) + least
		r.need(max(values[i], -values[i]) < maxValue) // so that all samples are finite
	}
	c.vectors = make([]float32, 0, words*c.dimensions)
	for word := range words {
		digits, last := uint32(word), float32(0)
		for range c.dimensions {
			i := uint32(len(c.vectors))
			if kind == 1 {
				i, digits = digits%uint32(count), digits/uint32(count)
			}
			if c.vectors = append(c.vectors, values[i]+last); accumulates {
				last += values[i]
			}
		}
	}
	return c
}

func readLengths(r *reader, words int) []uint8 {
	lengths := make([]uint8, 0, words)
	if isOrdered := r.Flag(); isOrdered {
		for length := r.number(5) + 1; len(lengths) < words && r.need(length <= 32); length++ {
			left := words - len(lengths)
			lengths = append(lengths, bytes.Repeat([]byte{uint8(length)}, r.index(bits.Len(uint(left)), left+1))...)
		}
		return lengths
	}
	isSparse := r.Flag()
	for i := range lengths[:words] {
		if lengths = append(lengths, 0); !isSparse || r.Flag() {
			lengths[i] = uint8(r.number(5) + 1)
		}
	}
	return lengths
}

func unpack(x int) float32 {
	return float32(math.Ldexp(float64(x&(1<<21-1)*(1-2*(x>>31))), x>>21&1023-788))
}

func (s *Setup) book(r *reader) *codebook { return &s.books[r.index(8, len(s.books))] }

func (s *Setup) readMapping(r *reader, floors []*floor, residues []*residue) *mapping {
	r.index(16, 1)
	m := &mapping{submaps: make([]submap, 1), floors: make([]*floor, s.Channels)}
	if r.Flag() {
		m.submaps = make([]submap, r.number(4)+1)
	}
	if channelBits := bits.Len(uint(s.Channels - 1)); r.Flag() {
		m.couplings = list(r, 8, func() [2]int {
			pair := [2]int{r.index(channelBits, s.Channels), r.index(channelBits, s.Channels)}
			r.need(pair[0] != pair[1])
			return pair
		})
	}
	r.index(2, 1)
	for channel := range s.Channels {
		own := &m.submaps[0]
		if len(m.submaps) > 1 {
			own = &m.submaps[r.index(4, len(m.submaps))]
		}
		own.channels = append(own.channels, channel)
	}
	for i := range m.submaps {
		r.number(8)
		floor := floors[r.index(8, len(floors))]
		m.submaps[i].residue = residues[r.index(8, len(residues))]
		for _, channel := range m.submaps[i].channels {
			m.floors[channel] = floor
		}
	}
	return m
}

// BlockSize returns the samples that a packet spans. Decoding it gives a quarter of those and of the last packet's.
func (s *Setup) BlockSize(packet []byte) (int, error) {
	if len(packet) == 0 || packet[0]&1 != 0 || s.modeNumber(packet) >= len(s.modes) {
		return 0, errPacket
	}
	return 2 * s.transforms[s.modes[s.modeNumber(packet)].size].lines, nil
}

func (s *Setup) modeBits() int { return bits.Len(uint(len(s.modes) - 1)) }

func (s *Setup) modeNumber(packet []byte) int { return int(packet[0]>>1) & (1<<s.modeBits() - 1) }
