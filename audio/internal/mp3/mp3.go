package mp3

import (
	"errors"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio/internal/bitstream"
)

var errInvalid = errors.New("a frame breaks the rules of MP3")

// A Decoder takes the frames of one stream, which all have the same sampling rate.
type Decoder struct {
	in             bitstream.Reader
	layouts        *[shapes]layout
	spectra, spare *[2]spectrum
	banks          []filterBank
}

// NewDecoder returns a decoder for as many channels as the stream's first frame has. Later frames are made to fit.
func NewDecoder(first Header) *Decoder {
	d := &Decoder{layouts: layoutsFor[first.Rate()](), spectra: new([2]spectrum), spare: new([2]spectrum)}
	for range first.Channels() {
		d.banks = append(d.banks, newFilterBank())
	}
	return d
}

// A block describes one channel of a granule.
type block struct {
	bits, pairs        int // of its data, and of lines that may be larger than 1
	gain, packedSizes  int
	window             int
	isMixed            bool // its lowest subbands have the normal window
	codes, regionEnds  [3]int
	quadCode           int
	attenuations       [3]int // of each short window
	isEmphasised       bool
	factorStep         int
	shared             int // a bit for each group of scale factors that is taken from the granule before
	layout             *layout
	factors, factorCap [maxBands]int // the latter is the lowest that gives no direction in intensity stereo
}

// Decode writes the channels of a frame from [Reservoir.Complete], with full scale at 1.
func (d *Decoder) Decode(out [][]float32, frame []byte) error {
	h := HeaderOf(frame)
	var blocks [2][2]block // by granule and channel
	d.in.Reset(frame[HeaderSize+h.checksumSize():])
	if err := d.readSideInfo(h, &blocks); err != nil {
		return err
	}
	d.in.Position = 8 * uint(h.SideInfoSize())
	for granule := range h.granules() {
		own := blocks[granule][:h.Channels()]
		for c := range own {
			end := d.in.Position + uint(own[c].bits)
			d.readFactors(h, &own[c], &blocks[0][c], c == 1 && h.isIntensity())
			if d.spectra[c] = (spectrum{}); d.in.Len() > 8*uint(h.SideInfoSize()) {
				d.readLines(&d.spectra[c], &own[c], end)
			}
			d.in.Position = end
		}
		d.separate(h, &blocks[granule][1])
		if len(own) < len(d.banks) {
			d.spectra[1] = d.spectra[0]
		}
		for c := range max(len(own), len(d.banks)) {
			s := &d.spectra[c]
			if len(own) > len(d.banks) {
				f32.Scale(s[:], s[:], 0.5)
			}
			d.banks[c%len(d.banks)].add(granule, s, &own[c%len(own)])
		}
	}
	for c := range d.banks {
		d.banks[c].finish(out[c])
	}
	return nil
}

func (d *Decoder) readSideInfo(h Header, blocks *[2][2]block) error {
	in, isMPEG1 := &d.in, h.version() == mpeg1
	if isMPEG1 {
		in.Position = uint(9 + 7 - 2*h.Channels()) // past the bytes borrowed, and private bits
		for c := range h.Channels() {
			blocks[1][c].shared = in.Read(4)
		}
	} else {
		in.Position = uint(8 + h.Channels())
	}
	for i := range h.granules() * h.Channels() {
		b := &blocks[i/h.Channels()][i%h.Channels()]
		b.bits, b.pairs, b.gain = in.Read(12), in.Read(9), in.Read(8)
		if isMPEG1 {
			b.packedSizes = in.Read(4)
		} else {
			b.packedSizes = in.Read(9)
		}
		if b.layout = &d.layouts[long]; in.Flag() {
			b.window, b.isMixed = in.Read(2), in.Flag()
			b.codes = [3]int{in.Read(5), in.Read(5)}
			b.attenuations = [3]int{in.Read(3), in.Read(3), in.Read(3)}
			if b.regionEnds = [3]int{b.layout.starts[8], lines, lines}; b.window == shortWindow {
				b.layout, b.regionEnds[0] = &d.layouts[short], d.layouts[short].starts[9]
				if b.isMixed {
					b.layout = &d.layouts[mixed]
				}
			}
		} else {
			b.codes = [3]int{in.Read(5), in.Read(5), in.Read(5)}
			first := in.Read(4) + 1
			second := first + in.Read(3) + 1
			if second >= len(b.layout.starts) {
				return errInvalid
			}
			b.regionEnds = [3]int{b.layout.starts[first], b.layout.starts[second], lines}
		}
		b.isEmphasised = isMPEG1 && in.Flag()
		if b.factorStep, b.quadCode = 2<<in.Read(1), 32+in.Read(1); 2*b.pairs > lines {
			return errInvalid
		}
	}
	return nil
}

func (d *Decoder) readFactors(h Header, b, before *block, areDirections bool) {
	scheme, sizes := b.factorSizes(h, areDirections)
	band := 0
	for group, count := range factorCounts[scheme][b.layout.shape] {
		for range count {
			if b.layout.shape == long && b.shared<<group&8 != 0 {
				b.factors[band] = before.factors[band]
			} else {
				b.factors[band] = d.in.Read(sizes[group])
			}
			if b.factorCap[band] = 7; h.version() != mpeg1 {
				b.factorCap[band] = max(1<<sizes[group]-1, 1)
			}
			band++
		}
	}
}

// factorSizes returns an index of factorCounts, and the bits of a scale factor in each group.
func (b *block) factorSizes(h Header, areDirections bool) (scheme int, sizes [4]int) {
	// In MPEG-2 the sizes are the digits of a number, in bases that depend on its range.
	digits := func(x int, bases ...int) (sizes [4]int) {
		for i := len(bases); i > 0; i-- {
			x, sizes[i] = x/bases[i-1], x%bases[i-1]
		}
		sizes[0] = x
		return sizes
	}
	switch x := b.packedSizes; {
	case h.version() == mpeg1:
		return 6, [4]int{factorBits[x][0], factorBits[x][0], factorBits[x][1], factorBits[x][1]}
	case areDirections && x/2 < 180:
		return 3, digits(x/2, 6, 6)
	case areDirections && x/2 < 244:
		return 4, digits(x/2-180, 4, 4)
	case areDirections:
		return 5, digits(x/2-244, 3)
	case x < 400:
		return 0, digits(x, 5, 4, 4)
	case x < 500:
		return 1, digits(x-400, 5, 4)
	default:
		b.isEmphasised = true
		return 2, digits(x-500, 3)
	}
}
