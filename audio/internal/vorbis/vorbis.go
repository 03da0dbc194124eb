package vorbis

import (
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/internal/simd"
)

// A Decoder keeps half a block from one packet to the next, and nothing from further back.
type Decoder struct {
	setup    *Setup
	in       reader
	unit     simd.Unit
	channels []channel
	last     *transform // that of the packet before

	chosen      [][]float32
	classes     []uint8
	interleaved []float32
	scratch     [2][]float32
}

type channel struct {
	floor      []int // empty if the channel is silent
	hasResidue bool
	spectrum   []float32
	now, last  folded
}

// NewDecoder returns a decoder whose first packet gives no samples.
func (s *Setup) NewDecoder() *Decoder {
	lines := s.transforms[1].lines
	room := func() []float32 { return make([]float32, lines+simd.Slack) }
	d := &Decoder{
		setup: s, unit: simd.Unit{Kernels: simd.Fastest()}, channels: make([]channel, s.Channels),
		chosen: make([][]float32, s.Channels), interleaved: make([]float32, s.Channels*lines), scratch: [2][]float32{room(), room()},
	}
	for c := range d.channels {
		d.channels[c] = channel{spectrum: room(), now: folded{room(), room()}, last: folded{room(), room()}}
	}
	return d
}

// Decode takes a packet that [Setup.BlockSize] accepts, and writes the samples from the middle of the last block to that
// of this one, clipped at full scale. If out has another length than those, it is left alone.
func (d *Decoder) Decode(out [][]float32, packet []byte) error {
	m := d.setup.modes[d.setup.modeNumber(packet)]
	t := d.setup.transforms[m.size]
	d.in.reset(packet)
	d.in.Position = uint(1 + d.setup.modeBits() + 2*m.size) // a long block also names the sizes of its neighbours

	for i := range d.channels {
		c := &d.channels[i]
		c.floor = m.floors[i].read(&d.in, c.floor[:0])
		c.hasResidue = len(c.floor) > 0
		clear(c.spectrum[:t.lines])
	}
	for _, pair := range m.couplings {
		a, b := &d.channels[pair[0]], &d.channels[pair[1]]
		a.hasResidue = a.hasResidue || b.hasResidue
		b.hasResidue = a.hasResidue
	}
	for _, submap := range m.submaps {
		d.readSubmap(submap, t.lines)
	}
	for _, pair := range slices.Backward(m.couplings) {
		d.uncouple(d.channels[pair[0]].spectrum[:t.lines], d.channels[pair[1]].spectrum[:t.lines])
	}
	for i := range d.channels {
		c := &d.channels[i]
		if len(c.floor) > 0 {
			m.floors[i].apply(c.spectrum[:t.lines], c.floor)
		} else {
			clear(c.spectrum)
		}
		c.now, c.last = c.last, c.now
		if d.invert(t, c.now, c.spectrum); d.last != nil && 2*len(out[i]) == d.last.lines+t.lines {
			overlap(out[i], d.last, c.last, t, c.now)
			f32.Clamp(out[i], out[i], -1, 1)
		}
	}
	d.last = t
	return nil
}

// uncouple turns a magnitude and an angle into two channels. The second is nearer to 0 by the angle if that is positive,
// and the first if it is negative.
func (d *Decoder) uncouple(magnitude, angle []float32) {
	const huge = 1e30
	sign, change := d.scratch[0], d.scratch[1][:len(angle)]
	f32.SubFromScalar(sign, magnitude, 0) // 0 counts as a negative magnitude
	f32.Clamp(change, angle, -huge, 0)
	f32.Clamp(angle, angle, 0, huge)
	f32.CopySign(change, change, sign)
	f32.CopySign(angle, angle, sign)
	f32.Add(angle, angle, magnitude)
	f32.Add(magnitude, magnitude, change)
}
