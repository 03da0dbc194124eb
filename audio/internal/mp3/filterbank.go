package mp3

import (
	"math"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/internal/simd"
)

// The windows of a block.
const (
	normalWindow = iota
	startWindow
	shortWindow
	stopWindow
	windows
)

const (
	aliased   = 8                        // lines on each side of a subband's edge
	inputs    = subbandLines + 2*aliased // of a subband's transform: its lines, the last of the one below, the first of the one above
	slots     = 2 * subbandLines         // samples of each subband in a frame, at most
	pastSlots = 15                       // that the filter still hears
	phases    = 2 * subbands

	// headroom bounds the samples. Loud sound overshoots full scale a little, and undetected damage by any amount.
	headroom = 4
)

// A filterBank turns the spectra of one channel into samples. Each stage is written as a matrix product. That takes more
// arithmetic than the fast transforms do, but less time, as it fills the processor's vectors.
type filterBank struct {
	unit     simd.Unit
	subbands []float32 // [slot, subband], then what overlaps the next frame
	phases   []float32 // [slot, phase]
}

func newFilterBank() filterBank {
	return filterBank{simd.Unit{Kernels: simd.Fastest()}, make([]float32, slots*subbands+lines), make([]float32, (pastSlots+slots)*phases)}
}

type matrices struct {
	transforms [windows][slots * inputs]float32 // [slot, input]
	cosines    [aliased]float32
	inversion  []float32 // [slot, subband]
	modulation []float32 // [subband, phase]
	filter     []float32

	transformRows, modulationRows, filterRows    []simd.Row
	transformTerms, modulationTerms, filterTerms []simd.Term
}

var theMatrices = sync.OnceValue(func() *matrices {
	m := &matrices{
		inversion: make([]float32, slots*subbands), modulation: make([]float32, subbands*phases), filter: make([]float32, 16*subbands),
		transformRows: simd.Rows(slots, inputs, subbands), transformTerms: simd.Terms(inputs, 1, 0),
		modulationRows: simd.Rows(slots, subbands, phases), modulationTerms: simd.Terms(subbands, 1, phases),
		filterRows: simd.Rows(slots, phases, subbands), filterTerms: simd.Terms(16, 0, subbands),
	}
	for line := range subbandLines {
		m.transformTerms[line].B = int32(place(line, 0))
	}
	for i, slope := range aliasSlopes {
		m.transformTerms[subbandLines+i].B, m.transformTerms[subbandLines+aliased+i].B = int32(place(subbandLines-1-i, -1)), int32(place(i, 1))
		m.cosines[i] = float32(1 / math.Hypot(1, slope))
	}
	for window := range windows {
		for slot := range slots {
			row := m.transforms[window][slot*inputs:]
			for line := range subbandLines {
				row[line] = float32(basis(window, slot, line))
			}
			for i := 0; i < aliased && window != shortWindow; i++ { // the rotations that reduce aliasing
				low, high := &row[i], &row[subbandLines-1-i]
				*low, *high = *low*m.cosines[i], *high*m.cosines[i]
				row[subbandLines+i], row[subbandLines+aliased+i] = *low*float32(aliasSlopes[i]), -*high*float32(aliasSlopes[i])
			}
		}
	}
	for i := range m.inversion {
		m.inversion[i] = float32(1 - 2*(i/subbands&i&1))
	}
	for i := range subbands * phases {
		m.modulation[i] = float32(math.Cos(float64((16+i%phases)*(2*(i/phases)+1)) * math.Pi / 64))
	}
	for age := range m.filterTerms {
		m.filterTerms[age].A = int32((pastSlots-age)*phases + age%2*subbands)
		for i := age * subbands; i < (age+1)*subbands; i++ {
			m.filter[i] = float32(lowPass[min(i, 512-i)]) / (1 << 16) * float32(1-age&2)
		}
	}
	return m
})

// basis is the windowed inverse MDCT of one line.
func basis(window, slot, line int) float64 {
	sine := func(at, size int) float64 {
		if at < 0 || at >= size {
			return 0
		}
		return math.Sin(math.Pi / float64(size) * (float64(at) + 0.5))
	}
	cosine := func(at, line, size int) float64 {
		return math.Cos(math.Pi / float64(2*size) * float64((2*at+1+size/2)*(2*line+1)))
	}
	if window == shortWindow {
		at := slot - 6 - 6*(line%3)
		return sine(at, 12) * cosine(at, line/3, 12)
	}
	at := slot
	if window == stopWindow {
		at = slots - 1 - slot
	}
	if window == normalWindow || at < subbandLines {
		return sine(at, slots) * cosine(slot, line, slots)
	} else if at < 24 {
		return cosine(slot, line, slots)
	}
	return sine(at-subbandLines, 12) * cosine(slot, line, slots)
}

// add adds the transform of a granule's spectrum, which it changes.
func (f *filterBank) add(granule int, s *spectrum, b *block) {
	m := theMatrices()
	transform := func(window, from, to int) {
		f.unit.Multiply(simd.Product{
			A: m.transforms[window][:], B: s[from:], C: f.subbands[granule*lines+from:],
			Rows: m.transformRows, Terms: m.transformTerms, Columns: to - from, Accumulate: true,
		})
	}
	normal, rotated := 0, subbands // the subbands that have the normal window, and those whose edges are rotated
	if b.isMixed {
		normal = 2
	}
	if b.window == shortWindow {
		normal = b.layout.starts[b.layout.longBands] / subbandLines
		transform(shortWindow, normal, subbands)
		if rotated = normal; normal == 0 {
			return
		}
	}
	for i, cosine := range m.cosines { // the outer edges have no neighbours
		s[place(i, 0)] /= cosine
		s[place(subbandLines-1-i, rotated-1)] /= cosine
		s[place(i, rotated)] = 0
	}
	if normal > 0 {
		transform(normalWindow, 0, normal)
	}
	if normal < rotated {
		transform(b.window, normal, rotated)
	}
}

// finish writes the samples of the granules that were added.
func (f *filterBank) finish(out []float32) {
	m, count := theMatrices(), len(out)/subbands
	f32.Mul(f.subbands[:len(out)], f.subbands, m.inversion)
	f.unit.Multiply(simd.Product{
		A: f.subbands, B: m.modulation, C: f.phases[pastSlots*phases:], Rows: m.modulationRows[:count], Terms: m.modulationTerms, Columns: phases,
	})
	f.unit.Multiply(simd.Product{
		Kind: simd.Depthwise, A: f.phases, B: m.filter, C: out, Rows: m.filterRows[:count], Terms: m.filterTerms, Columns: subbands,
	})
	f32.Clamp(out, out, -headroom, headroom)
	copy(f.phases[:pastSlots*phases], f.phases[count*phases:])
	copy(f.subbands[:lines], f.subbands[len(out):])
	clear(f.subbands[lines:])
}
