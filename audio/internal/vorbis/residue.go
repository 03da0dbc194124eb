package vorbis

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

// A residue is the fine structure of spectra, in partitions that are each the sum of up to eight passes.
type residue struct {
	kind             int
	begin, end, size int // the last is that of a partition
	classBook        *codebook
	books            [][8]*codebook // by class and pass; nil where the pass adds nothing
	passes           int
}

// The kinds of residue. The first spreads each vector over its partition, and the last takes all channels as one.
const (
	spread = iota
	_
	interleaved
)

func (s *Setup) readResidue(r *reader) *residue {
	x := &residue{kind: r.index(16, interleaved+1), begin: r.number(24), end: r.number(24), size: r.number(24) + 1, passes: 1}
	x.books = make([][8]*codebook, r.number(6)+1)
	x.classBook = s.book(r)
	r.need(x.classBook.dimensions > 0)
	used := make([]int, len(x.books)) // a bit for each pass
	for class := range used {
		if used[class] = r.number(3); r.Flag() {
			used[class] |= r.number(5) << 3
		}
	}
	for class := range used {
		for pass := range x.books[class] {
			if used[class]>>pass&1 == 1 {
				x.books[class][pass], x.passes = s.book(r), max(x.passes, pass+1)
				r.need(x.books[class][pass].vectors != nil)
			}
		}
	}
	return x
}

// readSubmap fills the spectra of a submap's channels, which are zeros.
func (d *Decoder) readSubmap(m submap, lines int) {
	spectra := d.chosen[:0]
	for _, c := range m.channels {
		if d.channels[c].hasResidue || m.kind == interleaved {
			spectra = append(spectra, d.channels[c].spectrum[:lines])
		}
	}
	switch {
	case !slices.ContainsFunc(m.channels, func(c int) bool { return d.channels[c].hasResidue }):
	case m.kind == interleaved && len(spectra) > 1:
		all := d.interleaved[:len(spectra)*lines]
		clear(all)
		d.readResidue(m.residue, [][]float32{all})
		f32.DeinterleaveN(spectra, all)
	default:
		d.readResidue(m.residue, spectra)
	}
}

// readResidue stops where the packet ends, which the format allows.
func (d *Decoder) readResidue(x *residue, spectra [][]float32) {
	partitions := max(min(x.end, len(spectra[0]))-x.begin, 0) / x.size
	d.classes = slices.Grow(d.classes[:0], partitions*len(spectra))[:partitions*len(spectra)] // [partition, spectrum]
	for pass := range x.passes {
		for first := 0; first < partitions; first += x.classBook.dimensions {
			for c := 0; c < len(spectra) && pass == 0; c++ {
				digits, base := uint32(d.in.Symbol(x.classBook.Code)), uint32(len(x.books))
				for p := first + x.classBook.dimensions - 1; p >= first; p, digits = p-1, digits/base {
					if p < partitions {
						d.classes[p*len(spectra)+c] = uint8(digits % base)
					}
				}
			}
			if d.in.IsPastEnd() {
				return
			}
			for p := first; p < min(first+x.classBook.dimensions, partitions); p++ {
				for c, spectrum := range spectra {
					book, part := x.books[d.classes[p*len(spectra)+c]][pass], spectrum[x.begin+p*x.size:][:x.size]
					if book != nil && x.kind == spread {
						book.addSpread(part, &d.in)
					} else if book != nil {
						book.add(part, &d.in)
					}
				}
			}
		}
	}
}

// add reads vectors, and adds each to the next lines.
func (c *codebook) add(out []float32, r *reader) {
	in, position := r.Bits, r.Position
	for size, ahead := c.dimensions, in.At(position); len(out) > 0; {
		word, length := c.Lookup(ahead)
		if ahead, position = in.After(position, length), position+length; position > in.Len() {
			break
		}
		switch vector := c.vectors[int(word)*size:]; {
		case size == 2 && len(out) >= 2:
			out[0], out[1], out = out[0]+vector[0], out[1]+vector[1], out[2:]
		case size == 4 && len(out) >= 4:
			out[0], out[1], out[2], out[3], out = out[0]+vector[0], out[1]+vector[1], out[2]+vector[2], out[3]+vector[3], out[4:]
		default:
			vector = vector[:min(size, len(out))]
			for i, x := range vector {
				out[i] += x
			}
			out = out[len(vector):]
		}
	}
	r.Position = position
}

func (c *codebook) addSpread(out []float32, r *reader) {
	step := len(out) / c.dimensions
	for first := range step {
		vector := c.vectors[r.Symbol(c.Code)*c.dimensions:][:c.dimensions]
		for i := 0; i < len(vector) && !r.IsPastEnd(); i++ {
			out[first+i*step] += vector[i]
		}
	}
}
