package dataset

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// A Recording is a whole file in the cache.
type Recording struct {
	Name     string  // its path within its folder
	Duration float64 // in seconds

	length   int // in samples, without padding
	segments []segment
}

// A segment is one clip long, except that a recording's last also holds the remainder.
type segment struct {
	samples []int16
	gain    float32
}

// Samples returns a copy of the whole recording, as mono at the data set's rate.
func (r Recording) Samples() []float32 {
	samples := make([]float32, r.length)
	rest := samples
	for _, s := range r.segments {
		n := min(len(rest), len(s.samples))
		f32.Int16ToFloat32Scale(rest[:n], s.samples, s.gain)
		rest = rest[n:]
	}
	return samples
}

// quantise fills 16 bits as far as a power of two can, which leaves 16-bit sources exact.
func quantise(dst []int16, samples []float32) (gain float32) {
	const faintest = 0x1p-64 // keeps the gain and its inverse finite
	peak := max(f32.Max(samples), math.Nextafter32(-f32.Min(samples), 0), faintest)
	_, exponent := math.Frexp(float64(peak))
	gain = float32(math.Ldexp(1, exponent-15))
	f32.Float32ToInt16Scale(dst, samples, 1/gain)
	return gain
}
