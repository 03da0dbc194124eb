package audio

import (
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/tphakala/simd/f32"
)

const (
	probeHop       = 512 // samples between spectra, at the rate that is heard: 32 ms at 16 kHz
	probeBins      = 64  // the fewest bins of a spectrum that lie in the band that is heard
	probesPerStep  = 4
	narrowestBand  = 3 // bins
	dynamicRangeDB = 70
)

// levels are a signal's coarse spectrogram, as [step, band].
type levels struct{ power, dB []float32 }

// A probe is the window and the bands for one pair of rates.
type probe struct {
	window []float32
	edges  []int // of the bands, in bins
	plans  sync.Pool
}

var probes sync.Map // [2]int{own rate, heard rate} → *probe

func probeFor(ownRate, heardRate int) *probe {
	key := [2]int{ownRate, heardRate}
	if known, ok := probes.Load(key); ok {
		return known.(*probe)
	}
	heardRate = min(heardRate, ownRate)
	size := 1 << bits.Len(uint(2*probeBins*ownRate/heardRate-1))
	p := &probe{window: Hann(size), edges: []int{0}}
	p.plans.New = func() any {
		plan, _ := f32.NewSTFTPlan(size) // the size is a power of two
		return plan
	}
	bins := size / 2 * heardRate / ownRate
	for edge := narrowestBand; edge+narrowestBand <= bins; edge += max(narrowestBand, edge/8) {
		p.edges = append(p.edges, edge)
	}
	p.edges = append(p.edges, bins)
	probes.Store(key, p)
	return p
}

// Hann returns the periodic Hann window.
func Hann(size int) []float32 {
	window := make([]float32, size)
	for i := range window {
		window[i] = float32(0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(size)))
	}
	return window
}

func (p *probe) bands() int { return len(p.edges) - 1 }

// levelsOf returns the levels of the sounding channels and, last, of their sum with the weights.
func (s *stretch) levelsOf(weight func(*channel) float32) []levels {
	all := make([]levels, len(s.sounding)+1)
	for i := range all {
		all[i].power = make([]float32, s.steps*s.bands())
	}
	const leastSteps = 8 // that are worth a core
	share(s.steps, min(s.cores, s.steps/leastSteps), func(first, end int) { s.measure(all, weight, first, end) })
	for i := range all {
		all[i].dB = decibels(all[i].power)
	}
	return all
}

// measure writes the powers of some steps.
func (s *stretch) measure(all []levels, weight func(*channel) float32, first, end int) {
	plan := s.plans.Get().(*f32.STFTPlan)
	defer s.plans.Put(plan)
	windowed := make([]float32, len(s.window))
	// As real and imaginary parts in turn, spectra can be summed and squared as vectors.
	spectrum, size := make([]complex64, plan.NumBins()), 2*s.edges[s.bands()]
	parts := unsafe.Slice((*float32)(unsafe.Pointer(&spectrum[0])), size)
	sum, squares := make([]float32, size), make([]float32, len(all)*size)
	addSquares := func(signal int, values []float32) {
		own := squares[signal*size:][:size]
		f32.FMA(own, values, values, own)
	}
	for step := first; step < end; step++ {
		clear(squares)
		for at := step * probesPerStep; at < (step+1)*probesPerStep; at++ {
			from := s.from + int64(at*s.hop)
			clear(sum)
			for i, c := range s.sounding {
				f32.Mul(windowed, s.held.copyTo(windowed, c.number, from), s.window)
				plan.RFFT(spectrum, windowed, nil)
				addSquares(i, parts)
				f32.AddScaled(sum, weight(c), parts)
			}
			addSquares(len(s.sounding), sum)
		}
		for i := range all {
			s.bandPowers(all[i].power[step*s.bands():], squares[i*size:])
		}
	}
}

// bandPowers writes each band's mean power, from the squares of its bins' real and imaginary parts.
func (p *probe) bandPowers(bands, squares []float32) {
	for band := range p.bands() {
		from, to := p.edges[band], p.edges[band+1]
		var power float32
		for bin := from; bin < to; bin++ {
			power += squares[2*bin] + squares[2*bin+1]
		}
		bands[band] = power / float32(to-from)
	}
}

// bandMeans averages a spectrogram over its steps.
func (p *probe) bandMeans(cells []float32) []float32 {
	means := make([]float32, p.bands())
	for at := 0; at < len(cells); at += len(means) {
		f32.AddScaled(means, float32(len(means))/float32(len(cells)), cells[at:][:len(means)])
	}
	return means
}

func decibels(power []float32) []float32 {
	dB := make([]float32, len(power))
	f32.AddScalar(dB, power, f32.Mean(power)*ratio(-dynamicRangeDB)+1e-30)
	f32.Log10(dB, dB)
	f32.Scale(dB, dB, 10)
	return dB
}

func ratio(dB float64) float32 { return float32(math.Pow(10, dB/10)) }
