package mp3

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio/internal/bitstream"
)

const (
	subbands     = 32
	subbandLines = 18
	lines        = subbands * subbandLines // in a granule
	maxBands     = 39                      // that have a scale factor each

	margin = 16
	stride = margin + subbands
)

// A spectrum is a granule as [line, subband], so that vectors run along the subbands. Zeros surround each row.
type spectrum [subbandLines*stride + margin]float32

func place(line, subband int) int { return line*stride + margin + subband }

// The shapes of a block. A short one has three windows, and a mixed one is short but for its lowest lines.
const (
	long = iota
	short
	mixed
	shapes
)

// A layout says what the lines of a block are, in the order in which they are stored.
type layout struct {
	shape     int
	starts    []int // of the bands, followed by the end
	longBands int   // these come first, and the others take the three windows in turn
	lines     [lines]line
}

type line struct{ place, band uint16 }

var layoutsFor = func() map[int]func() *[shapes]layout {
	all := map[int]func() *[shapes]layout{}
	for rate, w := range bandWidths {
		all[rate] = sync.OnceValue(func() *[shapes]layout {
			mixedBands := 6
			if rate >= 32000 {
				mixedBands = 8
			}
			return &[shapes]layout{newLayout(long, w.long, nil), newLayout(short, nil, w.short), newLayout(mixed, w.long[:mixedBands], w.short[3:])}
		})
	}
	return all
}()

func newLayout(shape int, longWidths, shortWidths []int) layout {
	l, at := layout{shape: shape, starts: []int{0}, longBands: len(longWidths)}, 0
	add := func(first, step, width int) {
		for i := first; i < first+step*width; i, at = i+step, at+1 {
			l.lines[at] = line{uint16(place(i%subbandLines, i/subbandLines)), uint16(len(l.starts) - 1)}
		}
		l.starts = append(l.starts, at)
	}
	for _, width := range longWidths {
		add(at, 1, width)
	}
	for _, width := range shortWidths {
		first := at
		for window := range 3 {
			add(first+window, 3, width)
		}
	}
	return l
}

// window returns which of the three a short band belongs to.
func (l *layout) window(band int) int { return (band - l.longBands) % 3 }

// books holds what turns bits into lines. The low byte of a word's value is its digits, and the next counts the signs that
// follow it.
type books struct {
	codes  [len(huffmanWords)]*bitstream.Code // nil where all lines are 0
	pairs  [256 << 2][2]float32               // by the digits and the next two bits
	quads  [16 << 4][4]float32                // by the digit and the next four bits
	powers [1 << 10]float32                   // of the lowest magnitudes
}

// escapes marks the value of a word that is followed by more bits of its magnitudes.
const escapes = 1 << 16

func expand(magnitude uint64) float32 {
	return float32(float64(magnitude) * math.Cbrt(float64(magnitude)))
}

var theBooks = sync.OnceValue(func() *books {
	b := new(books)
	for i := range b.powers {
		b.powers[i] = expand(uint64(i))
	}
	// sign gives each magnitude but 0 the next of the bits.
	sign := func(values []float32, signs int, magnitudes ...int) {
		for i, magnitude := range magnitudes {
			if values[i] = b.powers[magnitude]; magnitude != 0 {
				values[i] *= float32(1 - 2*(signs>>(len(values)-1)&1))
				signs <<= 1
			}
		}
	}
	for i := range b.pairs {
		sign(b.pairs[i][:], i, i>>6, i>>2&15)
	}
	for i := range b.quads {
		sign(b.quads[i][:], i, i>>7, i>>6&1, i>>5&1, i>>4&1)
	}
	for i, words := range huffmanWords {
		lengths := make([]uint8, len(words)/3)
		for word := range lengths {
			lengths[word] = words[3*word] - 'a' + 1
		}
		if words != "" {
			b.codes[i], _ = bitstream.NewCode(lengths, func(word int) uint32 { // a test checks the tables
				digits, _ := strconv.ParseUint(words[3*word+1:][:2], 16, 8)
				if i >= len(escapeBits) {
					return uint32(bits.OnesCount64(digits))<<8 | uint32(digits)
				}
				if escapeBits[i] > 0 && (digits>>4 == 15 || digits&15 == 15) {
					return escapes | uint32(digits)
				}
				return uint32((min(digits>>4, 1)+min(digits&15, 1))<<8 | digits)
			})
		} else if escapeBits[i] > 0 {
			b.codes[i] = b.codes[i-1]
		}
	}
	return b
})

// quarterPower is 2^(x/4).
func quarterPower(x int) float32 {
	roots := [4]float32{1, 1.189207115002721, math.Sqrt2, 1.681792830507429}
	return roots[x&3] * math.Float32frombits(uint32(max(127+x>>2, 0))<<23)
}

// A gainTable is as long as an index that has been masked, so that the loops check no bounds.
type gainTable [64]float32

func (b *block) gains() (gains gainTable) {
	const unity = 210
	for band := range len(b.layout.starts) - 1 {
		x := b.gain - unity - b.factorStep*b.factors[band]
		if band >= b.layout.longBands {
			x -= 8 * b.attenuations[b.layout.window(band)]
		} else if b.isEmphasised {
			x -= b.factorStep * emphasis[band]
		}
		gains[band] = quarterPower(x)
	}
	return gains
}

// readLines fills a spectrum of zeros from the bits before end.
func (d *Decoder) readLines(s *spectrum, b *block, end uint) {
	if b.bits == 0 {
		return
	}
	books, gains, at := theBooks(), b.gains(), 0
	for region, code := range b.codes {
		stop := min(b.regionEnds[region], 2*b.pairs)
		if books.codes[code] != nil {
			d.in.Position = books.readPairs(s, &gains, b.layout.lines[at:stop], d.in.Bits, d.in.Position, code)
		}
		at = stop
	}
	code, in, position := books.codes[b.quadCode], d.in.Bits, d.in.Position
	for ahead := in.At(position); at+4 <= lines; at += 4 {
		word := ahead
		value, length := code.Lookup(word)
		if ahead, position = in.After(position, length+uint(value>>8)), position+length+uint(value>>8); position > end {
			break
		}
		quad, to := &books.quads[uint8(value<<4|uint32(word<<(length%64)>>60))], b.layout.lines[at:][:4]
		low, high := gains[to[0].band%64], gains[to[2].band%64] // bands have even widths
		s[to[0].place], s[to[1].place], s[to[2].place], s[to[3].place] = low*quad[0], low*quad[1], high*quad[2], high*quad[3]
	}
}

func (b *books) readPairs(s *spectrum, gains *gainTable, to []line, in bitstream.Bits, position uint, number int) uint {
	code, escape := b.codes[number], escapeBits[number]
	for ahead := in.At(position); len(to) >= 2; to = to[2:] {
		value, length := code.Lookup(ahead)
		pair := &b.pairs[value&255<<2|uint32(ahead<<(length%64)>>62)]
		x, y := pair[0], pair[1]
		if value&escapes != 0 {
			x, position = b.readLarge(in, position+length, uint64(value>>4&15), escape)
			y, position = b.readLarge(in, position, uint64(value&15), escape)
			ahead = in.At(position)
		} else {
			length += uint(value >> 8)
			ahead, position = in.After(position, length), position+length
		}
		gain := gains[to[0].band%64]
		s[to[0].place], s[to[1].place] = gain*x, gain*y
	}
	return position
}

// readLarge reads what follows a magnitude: more bits if it is 15, and a sign unless it is 0.
func (b *books) readLarge(in bitstream.Bits, position uint, magnitude uint64, escape uint) (value float32, next uint) {
	escape *= uint(magnitude+1) / 16
	word := in.At(position)
	if magnitude += word >> 1 >> ((63 - escape) % 64); magnitude < uint64(len(b.powers)) {
		value = b.powers[magnitude]
	} else {
		value = expand(magnitude)
	}
	return math.Float32frombits(math.Float32bits(value) | uint32(word<<(escape%64)>>63)<<31), position + escape + uint(min(magnitude, 1))
}

// separate turns the spectra of joint stereo into left and right.
func (d *Decoder) separate(h Header, second *block) {
	left, right := &d.spectra[0], &d.spectra[1]
	var steered [maxBands]bool
	if h.isIntensity() {
		steered = second.layout.emptyTop(right)
	}
	if h.isMidSide() {
		sum, difference := &d.spare[0], &d.spare[1]
		f32.AddSub(sum[:], difference[:], left[:], right[:])
		f32.Scale(left[:], sum[:], math.Sqrt2/2)
		f32.Scale(right[:], difference[:], math.Sqrt2/2)
	}
	for band := 0; h.isIntensity() && band < len(second.layout.starts)-1; band++ {
		toLeft, toRight, ok := second.direction(h, band, &steered)
		if h.isMidSide() {
			toLeft, toRight = math.Sqrt2*toLeft, math.Sqrt2*toRight
		}
		for i := second.layout.starts[band]; ok && i < second.layout.starts[band+1]; i++ {
			at := second.layout.lines[i].place
			left[at], right[at] = toLeft*left[at], toRight*left[at]
		}
	}
}

// emptyTop marks the bands from which on a window has only zeros. There, intensity stereo steers the other channel.
func (l *layout) emptyTop(s *spectrum) (isEmpty [maxBands]bool) {
	var hasSound [3]bool
	for band := len(l.starts) - 2; band >= 0; band-- {
		sounds := slices.ContainsFunc(l.lines[l.starts[band]:l.starts[band+1]], func(x line) bool { return s[x.place] != 0 })
		window := max(l.window(band), 0)
		if band < l.longBands {
			window, sounds = 0, sounds || hasSound != [3]bool{}
		}
		hasSound[window] = hasSound[window] || sounds
		isEmpty[band] = !hasSound[window]
	}
	return isEmpty
}

// direction returns the shares of a band that intensity stereo gives to each side, if it applies there.
func (b *block) direction(h Header, band int, steered *[maxBands]bool) (left, right float32, ok bool) {
	windows := 3
	if b.layout.shape == long {
		windows = 1
	}
	if !steered[band] {
		return 0, 0, false
	}
	if band >= len(b.layout.starts)-1-windows { // the highest band has no factor of its own
		band -= windows
	}
	x := b.factors[band]
	switch ok = x < b.factorCap[band]; {
	case h.version() == mpeg1:
		sin, cos := math.Sincos(float64(x) * math.Pi / 12)
		return float32(sin / (sin + cos)), float32(cos / (sin + cos)), ok
	case x%2 == 1:
		return quarterPower(-(x + 1) / 2 << (b.packedSizes % 2)), 1, ok
	}
	return 1, quarterPower(-x / 2 << (b.packedSizes % 2)), ok
}
