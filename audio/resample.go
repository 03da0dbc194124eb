package audio

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
)

// The low-pass filter is a Kaiser-windowed sinc.
const (
	zeroCrossings = 64
	rolloff       = 0.9475937167399596
	kaiserBeta    = 14.769656459379492
)

// Rates with few common factors need many phases; these bounds count coefficients.
const (
	maxFilterSize       = 1 << 25
	maxSharedFilterSize = 1 << 20
)

// A filter is a polyphase filter that changes the rate by the ratio up/down.
type filter struct {
	up, down int
	taps     int
	phases   []float32 // [up][taps]
}

var sharedFilters sync.Map // [2]int{up, down} → *filter

func designFilter(from, to int) (*filter, error) {
	common := gcd(from, to)
	f := &filter{up: to / common, down: from / common}
	key := [2]int{f.up, f.down}
	if shared, ok := sharedFilters.Load(key); ok {
		return shared.(*filter), nil
	}
	cutoff := rolloff * min(1, float64(to)/float64(from))
	const vector = 16 // whole vectors spare the dot product a scalar tail
	f.taps = (2*int(math.Ceil(zeroCrossings/cutoff)) + vector - 1) / vector * vector
	if f.up*f.taps > maxFilterSize {
		return nil, fmt.Errorf("%d Hz has too few factors in common with %d Hz: resample it to a usual rate", from, to)
	}
	f.phases = make([]float32, f.up*f.taps)
	scale := cutoff / besselI0(kaiserBeta)
	for i := range f.phases {
		phase, tap := i/f.taps, i%f.taps
		t := cutoff * (float64(tap-f.history()) - float64(phase)/float64(f.up))
		if edge := t / zeroCrossings; math.Abs(edge) < 1 {
			f.phases[i] = float32(scale * sinc(t) * besselI0(kaiserBeta*math.Sqrt(1-edge*edge)))
		}
	}
	if len(f.phases) <= maxSharedFilterSize {
		sharedFilters.Store(key, f)
	}
	return f, nil
}

// history is how many taps lie before the filter's centre.
func (f *filter) history() int { return f.taps/2 - 1 }

// A resampler converts a stream without delay, as if silence surrounded it.
// From n inputs it makes ⌈n·up/down⌉ outputs.
type resampler struct {
	*filter
	in, out []float32 // in starts at the next output's first tap
	phase   int
}

func newResampler(from, to int) (*resampler, error) {
	f, err := designFilter(from, to)
	if err != nil {
		return nil, err
	}
	return &resampler{filter: f, in: make([]float32, f.history())}, nil
}

// push returns the outputs that block completes, valid until the next call.
func (r *resampler) push(block []float32) []float32 {
	in, count := append(r.in, block...), 0
	if last := len(in) - r.taps; last >= 0 { // the last place for a first tap
		count = ((last+1)*r.up - r.phase + r.down - 1) / r.down
	}
	out := slices.Grow(r.out[:0], count)[:count]
	// Every up-th output has the same phase. Taking a few of them together keeps their coefficients in the fastest cache.
	const together = 16
	for first := 0; first < count; first += together * r.up {
		some := out[first:min(first+together*r.up, count)]
		for i := range min(r.up, len(some)) {
			position := r.phase + (first+i)*r.down
			at, coefficients := position/r.up, r.phases[position%r.up*r.taps:][:r.taps]
			for ; i < len(some); i, at = i+r.up, at+r.down {
				some[i] = f32.DotProductUnsafe(in[at:][:r.taps], coefficients)
			}
		}
	}
	next := r.phase + count*r.down
	r.in, r.out, r.phase = append(in[:0], in[next/r.up:]...), out, next%r.up
	return out
}

// finish returns the outputs that were waiting for inputs beyond the last.
func (r *resampler) finish() []float32 { return r.push(make([]float32, r.taps/2)) }

func sinc(t float64) float64 {
	if t == 0 {
		return 1
	}
	return math.Sin(math.Pi*t) / (math.Pi * t)
}

func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > 1e-12*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
