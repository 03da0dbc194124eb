package flac

import (
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/i32"

	"github.com/resct/resct-gpu/audio/internal/bitstream"
)

const maxOrder = 32

var errInvalid = errors.New("a frame breaks the rules of FLAC")

// A Decoder keeps nothing from one frame to the next.
type Decoder struct {
	// Bits is the size of a sample, from the stream's header.
	Bits int

	in       bitstream.Reader
	channels [8][]int32 // each starts with maxOrder spare samples, for a padded predictor to read
}

// Decode writes a frame's channels, with full scale at 1. It does not test the frame's checksum.
func (d *Decoder) Decode(out [][]float32, frame []byte) error {
	if size, err := d.Measure(frame); err != nil || size != len(frame) {
		return errInvalid
	}
	for c := range out {
		f32.Int32ToFloat32Scale(out[c], d.channels[c][maxOrder:], 1/float32(int(1)<<(d.Bits-1)))
	}
	return nil
}

// Measure returns the size of the frame that data starts with, or io.ErrUnexpectedEOF. Only decoding can find it.
func (d *Decoder) Measure(data []byte) (size int, err error) {
	const checksumBits = 16
	h, ok := ParseHeader(data)
	if !ok {
		return 0, errInvalid
	}
	d.in.Reset(data)
	d.in.Position = 8 * uint(h.size)
	for c := 0; c < h.Channels && err == nil; c++ {
		d.channels[c] = slices.Grow(d.channels[c][:0], maxOrder+h.Frames)[:maxOrder+h.Frames]
		width := d.Bits
		if h.assignment >= leftSide && (c == 0) == (h.assignment == sideRight) { // a difference needs another bit
			width++
		}
		err = d.subframe(d.channels[c], width)
	}
	if d.in.Position += checksumBits; d.in.IsPastEnd() {
		return 0, io.ErrUnexpectedEOF
	}
	if err == nil && h.assignment >= leftSide {
		separate(d.channels[0][maxOrder:], d.channels[1][maxOrder:], h.assignment)
	}
	return int(d.in.Position+7) / 8, err
}

// separate turns a pair into left and right.
func separate(a, b []int32, assignment int) {
	switch assignment {
	case leftSide:
		i32.Sub(b, a, b)
	case sideRight:
		i32.Add(a, a, b)
	case midSide:
		for i, side := range b[:len(a)] {
			right := a[i] - side>>1
			a[i], b[i] = right+side, right
		}
	}
}

var fixedPredictors = [][maxOrder]int64{{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}}

func (d *Decoder) subframe(padded []int32, width int) error {
	const constant, verbatim, firstFixed, firstLinear = 0, 1, 8, 32
	in, samples := &d.in, padded[maxOrder:]
	kind, wasted := in.Read(7), 0 // the latter counts low bits that are always 0
	if in.Flag() {
		wasted = 1 + int(unary(in))
	}
	if width -= wasted; width < 1 {
		return errInvalid
	}
	switch isFixed := kind >= firstFixed && kind < firstFixed+len(fixedPredictors); {
	case kind == constant:
		value := in.Signed(width)
		for i := range samples {
			samples[i] = value
		}
	case kind == verbatim:
		readPlain(in, samples, width)
	case isFixed, kind >= firstLinear && kind < firstLinear+maxOrder:
		order := kind - firstLinear + 1
		if isFixed {
			order = kind - firstFixed
		}
		if err := d.predicted(padded, width, order, isFixed); err != nil {
			return err
		}
	default:
		return errInvalid
	}
	for i := 0; wasted > 0 && i < len(samples); i++ {
		samples[i] <<= wasted
	}
	return nil
}

// predicted reads samples of which all but the first few are stored as the errors of a predictor.
func (d *Decoder) predicted(padded []int32, width, order int, isFixed bool) error {
	in, samples := &d.in, padded[maxOrder:]
	readPlain(in, samples[:min(order, len(samples))], width)
	p, precision, shift := &predictor{order: order}, 0, int32(0)
	if isFixed {
		p.weights = fixedPredictors[order]
	} else {
		precision, shift = in.Read(4)+1, in.Signed(5)
		for i := range order {
			p.weights[i] = int64(in.Signed(precision))
		}
	}
	p.shift = uint(shift)
	method, partitions := in.Read(2), 1<<in.Read(4)
	size, parameterBits := len(samples)/partitions, 4+method
	if precision > 15 || shift < 0 || method > 1 || size < order || size*partitions != len(samples) {
		return errInvalid
	}
	for i := 0; i < partitions && !in.IsPastEnd(); i++ {
		part := padded[max(i*size, order) : maxOrder+(i+1)*size]
		if parameter := in.Read(parameterBits); parameter == 1<<parameterBits-1 {
			readPlain(in, part[maxOrder:], in.Read(5))
			p.restore(part)
		} else {
			readRice(in, part, uint(parameter), p)
		}
	}
	return nil
}

func readPlain(in *bitstream.Reader, out []int32, width int) {
	for i := range out {
		out[i] = in.Signed(width)
	}
}

// unary counts the zeros before the next 1.
func unary(in *bitstream.Reader) (zeros uint) {
	for !in.IsPastEnd() {
		run := min(uint(bits.LeadingZeros64(in.At(in.Position))), bitstream.Valid)
		if zeros, in.Position = zeros+run, in.Position+run; run < bitstream.Valid {
			break
		}
	}
	in.Position++
	return zeros
}

// readRice reads residuals whose high part is unary, and whose low part has so many bits. Reading and restoring both
// mostly wait for their last result, so they take turns in steps that are small enough for the processor to overlap.
func readRice(in *bitstream.Reader, padded []int32, lowBits uint, p *predictor) {
	// Taking the same count from each word keeps the branches predictable.
	perWord := int(bitstream.Valid / (lowBits + 3))
	for len(padded) > maxOrder {
		out := padded[maxOrder:]
		count, used := riceWord(out[:min(perWord, len(out))], in.At(in.Position), lowBits)
		if in.Position += used; count == 0 {
			high := uint32(unary(in))
			out[0], count = unfold(high<<lowBits|uint32(in.Read(int(lowBits)))), 1
		}
		p.restore(padded[:maxOrder+count])
		padded = padded[count:]
	}
}

// riceWord reads as many numbers as the word holds whole.
func riceWord(out []int32, word uint64, lowBits uint) (count int, used uint) {
	mask, longest := uint(1)<<(lowBits%64)-1, lowBits+65
	for i := range out {
		top := uint(bits.Len64(word | 1))
		length := longest - top
		if used += length; used > bitstream.Valid {
			return i, used - length
		}
		word = bits.RotateLeft64(word, int(length))
		out[i] = unfold(uint32((64-top)*(mask+1) | uint(word)&mask))
	}
	return len(out), used
}

// unfold undoes the order 0, −1, 1, −2…
func unfold(x uint32) int32 { return int32(x>>1) ^ -int32(x&1) }
