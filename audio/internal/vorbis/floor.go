package vorbis

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A floor is the outline of a spectrum: straight lines in decibels between points.
type floor struct {
	partitions []*floorClass
	multiplier int
	points     []point // as they are stored
	ascending  []int   // their indexes, from left to right
}

type floorClass struct {
	dimensions, choiceBits int
	chooser                *codebook
	books                  []*codebook // nil where the value is 0
}

// A point's height is predicted from the nearest on each side that are stored before it.
type point struct{ x, left, right int }

func (s *Setup) readFloor(r *reader) *floor {
	f, classes, used := &floor{partitions: make([]*floorClass, r.number(5))}, new([16]floorClass), 0
	for i := range f.partitions {
		class := r.number(4)
		f.partitions[i], used = &classes[class], max(used, class+1)
	}
	for i := range used {
		c := &classes[i]
		if c.dimensions, c.choiceBits = r.number(3)+1, r.number(2); c.choiceBits > 0 {
			c.chooser = s.book(r)
		}
		c.books = make([]*codebook, 1<<c.choiceBits)
		for j := range c.books {
			if book := r.index(8, len(s.books)+1); book > 0 {
				c.books[j] = &s.books[book-1]
			}
		}
	}
	f.multiplier = r.number(2) + 1
	xBits := r.number(4)
	f.points, f.ascending = []point{{x: 0}, {x: 1 << xBits}}, []int{0, 1}
	for _, class := range f.partitions {
		for range class.dimensions {
			x := r.number(xBits)
			at, isTaken := slices.BinarySearchFunc(f.ascending, x, func(i, x int) int { return cmp.Compare(f.points[i].x, x) })
			if r.need(!isTaken) {
				f.points = append(f.points, point{x, f.ascending[at-1], f.ascending[at]})
				f.ascending = slices.Insert(f.ascending, at, len(f.points)-1)
			}
		}
	}
	return f
}

func (f *floor) levels() int { return [...]int{1: 256, 128, 86, 64}[f.multiplier] }

// read appends a number for each point, or none if the channel is silent.
func (f *floor) read(r *reader, values []int) []int {
	if !r.Flag() {
		return values
	}
	size := bits.Len(uint(f.levels() - 1))
	values = append(values, r.number(size), r.number(size))
	for _, class := range f.partitions {
		choices := 0
		if class.chooser != nil {
			choices = r.Symbol(class.chooser.Code)
		}
		for range class.dimensions {
			value := 0
			if book := class.books[choices&(len(class.books)-1)]; book != nil {
				value = r.Symbol(book.Code)
			}
			values, choices = append(values, value), choices>>class.choiceBits
		}
	}
	if r.IsPastEnd() {
		return values[:0]
	}
	return values
}

// apply multiplies a spectrum by the floor. It turns the values into heights.
func (f *floor) apply(spectrum []float32, y []int) {
	isUsed, levels := [256]bool{true, true}, f.levels()
	for i := 2; i < len(y); i++ {
		p, value := f.points[i], y[i]
		x0, y0 := f.points[p.left].x, y[p.left]
		y[i] = y0 + int(int32((y[p.right]-y0)*(p.x-x0))/int32(f.points[p.right].x-x0))
		if value == 0 {
			continue
		}
		isUsed[p.left], isUsed[p.right], isUsed[i] = true, true, true
		switch above, below := levels-y[i], y[i]; {
		case value < 2*min(above, below):
			y[i] += value>>1 ^ -(value & 1)
		case above > below:
			y[i] = value
		default:
			y[i] = levels - 1 - value
		}
	}
	x0, y0 := 0, min(y[0]*f.multiplier, 255)
	for _, i := range f.ascending[1:] {
		if isUsed[i] && x0 < len(spectrum) {
			x1, y1 := f.points[i].x, min(max(y[i]*f.multiplier, 0), 255)
			applyLine(spectrum[x0:min(x1, len(spectrum))], y0, y1, x1-x0)
			x0, y0 = x1, y1
		}
	}
	applyLine(spectrum[min(x0, len(spectrum)):], y0, y0, 1)
}

// gains has 140 dB in equal steps.
var gains = func() (gains [256]float32) {
	for i := range gains {
		gains[i] = float32(math.Exp(float64(i-255) * 140 / 256 / 20 * math.Ln10))
	}
	return gains
}()

// applyLine rounds the line's heights towards y0, as the format's integer steps do.
func applyLine(spectrum []float32, y0, y1, width int) {
	const one = 1 << 32
	y, slope := y0*one, (max(y1-y0, y0-y1)*one+width-1)/width
	if y1 < y0 {
		y, slope = y+one-1, -slope
	}
	for i := range spectrum {
		spectrum[i] *= gains[uint8(y>>32)]
		y += slope
	}
}
