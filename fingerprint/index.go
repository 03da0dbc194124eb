package fingerprint

import (
	"iter"
	"math/bits"
	"sort"
)

// An Index finds the prints that share a word, which is eight frames, with a recording, and compares only those.
// It may be searched by several goroutines at once.
type Index struct {
	prints []Print
	starts []int32 // of each print, counting the frames of all from 1
	scales [coarsest + 1]bool
	// A hash table with chains: heads has the last frame at which a word of each hash ends, and links the one before.
	heads []int32
	links []link
}

type link struct {
	word     uint32
	previous int32
}

const wordFrames = 32 / bands

// NewIndex takes 12 to 16 bytes for each frame of the prints.
func NewIndex(prints []Print) *Index {
	x := &Index{prints: prints}
	frames := 1
	for _, p := range prints {
		x.starts, frames = append(x.starts, int32(frames)), frames+len(p.Frames)
		x.scales[p.Scale] = x.scales[p.Scale] || len(p.Frames) > 0
	}
	x.heads, x.links = make([]int32, 1<<bits.Len(uint(frames))), make([]link, frames)
	for i, p := range prints {
		var word uint32
		for frame, b := range p.Frames {
			if word = word<<bands | uint32(b); frame >= wordFrames-1 && word != 0 {
				at, head := x.starts[i]+int32(frame), x.head(word, int(p.Scale))
				x.links[at], *head = link{word, *head}, at
			}
		}
	}
	return x
}

func (x *Index) head(word uint32, scale int) *int32 {
	const golden = 0x9e3779b97f4a7c15
	return &x.heads[(uint64(word)<<3|uint64(scale))*golden>>32&uint64(len(x.heads)-1)]
}

// Find gives the position of each print of the same sound. If there are dozens, it may give only some.
func (x *Index) Find(s *Sketch) iter.Seq[int] {
	const alignments = 8 // within a frame
	const mostTries = 64 // long comparisons with one print; keeps the time linear also if a sound repeats without end
	return func(yield func(int) bool) {
		tries := map[int]int{}
		for v := range s.views(func(scale int) bool { return x.scales[scale] }) {
			for hop := 0; hop < 1<<v.scale; hop += max(1<<v.scale/alignments, 1) {
				symbols := v.symbols(hop)
				for i, shift := range x.candidates(symbols, v.scale) {
					if tries[i] >= mostTries {
						continue
					}
					switch same, compared := matches(symbols, x.prints[i], shift); {
					case same && !yield(i):
						return
					case same:
						tries[i] = mostTries
					case compared > longOverlap:
						tries[i]++
					}
				}
			}
		}
	}
}

// Has reports whether any print is of the same sound.
func (x *Index) Has(s *Sketch) bool {
	for range x.Find(s) {
		return true
	}
	return false
}

// candidates gives the prints that share a word with the symbols, each with the symbol at which it would start.
func (x *Index) candidates(symbols []symbol, scale int) iter.Seq2[int, int] {
	const mostLinks = 32 // a word that is more common says little
	return func(yield func(print, shift int) bool) {
		given := map[[2]int]bool{}
		var word uint32
		for frame, symbol := range symbols {
			word = word<<bands | uint32(symbol.bits)
			for at, n := *x.head(word, scale), 0; at != 0 && n < mostLinks; at, n = x.links[at].previous, n+1 {
				if x.links[at].word != word {
					continue
				}
				i := sort.Search(len(x.starts), func(i int) bool { return x.starts[i] > at }) - 1
				shift := frame - int(at-x.starts[i])
				if int(x.prints[i].Scale) != scale || given[[2]int{i, shift}] {
					continue
				}
				if given[[2]int{i, shift}] = true; !yield(i, shift) {
					return
				}
			}
		}
	}
}

const (
	fewestClear = 56  // bits that two recordings must share
	longOverlap = 160 // of the longest frames: 20 s
)

// matches reports whether a print, whose first frame lies at shift, has the same sound, and how many frames it compared.
// Soundscapes can share all but one event. So the shorter must lie within the longer, unless they overlap for long, and a
// few clear bits that differ close together tell them apart.
func matches(symbols []symbol, p Print, shift int) (same bool, compared int) {
	const overhang = 2                    // frames, for a codec's delay
	const bitsPerError, slack = 64, 12    // the errors that a copy may have, and how far they may run ahead
	const burst, framesPerBurst = 4, 1000 // the errors in four frames that show another sound, and how often a codec makes them
	from, to, needed := max(shift, 0), min(len(symbols), shift+len(p.Frames)), fewestClear
	if !p.IsExcerpt && to-from < min(len(symbols), len(p.Frames))-overhang {
		if needed *= 4; (to-from)<<p.Scale < longOverlap<<coarsest {
			return false, 0
		}
	}
	var evidence, errors, bursts int
	var recent uint16
	for i, s := range symbols[from:to] {
		differing := s.bits ^ p.Frames[from-shift+i]
		if !s.isSilent {
			differing &= s.clear
		}
		if recent = recent<<bands | uint16(differing); bits.OnesCount16(recent) >= burst {
			recent, bursts = 0, bursts+1
		}
		evidence, errors = evidence+bits.OnesCount8(s.clear), errors+bits.OnesCount8(differing)
		if errors > slack+evidence/bitsPerError {
			return false, i
		}
	}
	return evidence >= needed && errors <= evidence/bitsPerError && bursts <= (to-from)/framesPerBurst, to - from
}
