package bitstream

import (
	"errors"
	"slices"
)

const (
	// MaxWords is the most words that a code may have.
	MaxWords = 1 << 18

	longestWord = 32
	firstBits   = 10 // of a word, which select an entry of the first table
	furtherBits = 5  // the same for each further table
)

// A Code is a prefix code, such as Huffman's, as tables. The low byte of an entry is the length of a word, and the rest
// its value. If that length is 0, the word is longer, and the rest says where the table for its next bits starts.
type Code struct {
	entries []uint32
	width   uint // of the first table, in bits
}

// NewCode gives each word in turn the lowest bits that are still free. A length of 0 stands for no word. Values have up
// to 24 bits. Bits that start no word are read as one bit, of value 0.
func NewCode(lengths []uint8, value func(word int) uint32) (*Code, error) {
	const unused = 1
	longest := slices.Max(append([]uint8{1}, lengths...))
	if longest > longestWord || len(lengths) > MaxWords {
		return nil, errors.New("a code is too large")
	}
	c := &Code{width: min(uint(longest), firstBits)}
	c.entries = slices.Repeat([]uint32{unused}, 1<<c.width)

	// The free space is at most one branch of the tree at each depth, and deeper branches have lower bits.
	var branches [longestWord + 1]uint64
	isFree := [longestWord + 1]bool{true}
	for i, length := range lengths {
		if length == 0 {
			continue
		}
		depth := int(length)
		for ; !isFree[depth]; depth-- {
			if depth == 0 {
				return nil, errors.New("a code has more words than their lengths allow")
			}
		}
		word := branches[depth]
		for isFree[depth] = false; depth < int(length); depth++ {
			branches[depth+1], isFree[depth+1] = word|1<<(63-depth), true
		}

		table, width, left := uint32(0), c.width, uint(length)
		for ; left > width; word, left, width = word<<width, left-width, furtherBits {
			at := table + uint32(word>>(64-width))
			if c.entries[at] == unused {
				c.entries[at] = uint32(len(c.entries)) << 8
				c.entries = append(c.entries, slices.Repeat([]uint32{unused}, 1<<furtherBits)...)
			}
			table = c.entries[at] >> 8
		}
		entry, run := value(i)<<8|uint32(length), c.entries[table+uint32(word>>(64-width)):][:1<<(width-left)]
		for j := range run {
			run[j] = entry
		}
	}
	return c, nil
}

// Lookup returns the value and the length of the word that the bits start with.
func (c *Code) Lookup(bits uint64) (value uint32, length uint) {
	entry := c.entries[bits>>(-c.width%64)]
	for used := c.width; uint8(entry) == 0; used += furtherBits {
		entry = c.entries[entry>>8+uint32(bits<<(used%64)>>(64-furtherBits))]
	}
	return entry >> 8, uint(uint8(entry))
}
