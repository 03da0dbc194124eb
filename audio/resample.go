package audio

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/internal/simd"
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

// A filter is a polyphase filter that changes the rate by the ratio up/down. It converts without delay, as if silence
// surrounded the recording, so that n inputs make ⌈n·up/down⌉ outputs.
type filter struct {
	up, down int
	taps     int
	phases   []float32 // [up][taps]
	band     func() *band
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
		if 2*phase > f.up { // the filter is symmetric
			f.phases[i] = f.phases[len(f.phases)+f.taps-1-i]
			continue
		}
		t := cutoff * (float64(tap-f.history()) - float64(phase)/float64(f.up))
		if edge := t / zeroCrossings; math.Abs(edge) < 1 {
			f.phases[i] = float32(scale * sinc(t) * besselI0(kaiserBeta*math.Sqrt(1-edge*edge)))
		}
	}
	f.band = sync.OnceValue(f.newBand)
	if len(f.phases) <= maxSharedFilterSize {
		sharedFilters.Store(key, f)
	}
	return f, nil
}

// history is how many taps lie before the filter's centre.
func (f *filter) history() int { return f.taps/2 - 1 }

// firstTap is the place of the first input that an output needs.
func (f *filter) firstTap(output int64) int64 {
	return output*int64(f.down)/int64(f.up) - int64(f.history())
}

// completed counts the outputs that need no more than so many inputs.
func (f *filter) completed(inputs int64) int64 {
	return (max(inputs-int64(f.taps/2), 0)*int64(f.up) + int64(f.down) - 1) / int64(f.down)
}

// margin is how far the fast sums read beyond the inputs that they need, on either side. Any finite numbers will do there.
const margin = 2048

// A resampler holds the memory in which a filter is applied.
type resampler struct {
	in, out []float32
	first   int64 // the place in the recording of in[0]
	unit    simd.Unit
}

// inputs returns room for the inputs from one place to another, for the caller to fill.
func (r *resampler) inputs(from, to int64) []float32 {
	r.first, r.in = from-margin, resize(r.in, int(to-from)+2*margin)
	clear(r.in[:margin])
	clear(r.in[len(r.in)-margin:])
	return r.in[margin : len(r.in)-margin]
}

// outputs are valid until the next call. None depends on which others are asked for.
func (r *resampler) outputs(f *filter, from, to int64, isFast bool) []float32 {
	if isFast && f.band() != nil && from < to {
		return r.multiply(f, from, to)
	}
	r.out = resize(r.out, int(to-from))
	// Every up-th output has the same phase. Taking a few of them together keeps their coefficients in the fastest cache.
	const together = 16
	for first := 0; first < len(r.out); first += together * f.up {
		some := r.out[first:min(first+together*f.up, len(r.out))]
		for i := range min(f.up, len(some)) {
			output := from + int64(first+i)
			at, coefficients := int(f.firstTap(output)-r.first), f.phases[output*int64(f.down)%int64(f.up)*int64(f.taps):][:f.taps]
			for ; i < len(some); i, at = i+f.up, at+f.down {
				some[i] = f32.DotProductUnsafe(r.in[at:][:f.taps], coefficients)
			}
		}
	}
	return r.out
}

// A band is a filter as a matrix, which turns a row of inputs into a period of outputs. It is stored in strips of a few
// outputs, without the zeros above and below them.
type band struct {
	period, step int         // outputs and inputs from one row to the next
	strips       [][]float32 // [input, output]
	terms        []simd.Term
	rows         []simd.Row
}

const stripWidth = 32

// newBand returns nil if the rates have so few common factors that rows would be long.
func (f *filter) newBand() *band {
	const rowsAtOnce = 128
	repeats := max(stripWidth/f.up, 1)
	b := &band{period: repeats * f.up, step: repeats * f.down}
	height := f.taps + (stripWidth*f.down+f.up-1)/f.up
	if b.step+height-f.taps >= margin || b.period*height > maxSharedFilterSize {
		return nil
	}
	b.terms, b.rows = simd.Terms(height, 1, stripWidth), simd.Rows(rowsAtOnce, b.step, b.period)
	for first := 0; first < b.period; first += stripWidth {
		strip := make([]float32, height*stripWidth+simd.Slack)
		for output := first; output < min(first+stripWidth, b.period); output++ {
			top := output*f.down/f.up - first*f.down/f.up
			for tap, coefficient := range f.phases[output*f.down%f.up*f.taps:][:f.taps] {
				strip[(top+tap)*stripWidth+output-first] = coefficient
			}
		}
		b.strips = append(b.strips, strip)
	}
	return b
}

// multiply computes whole periods, and returns the outputs asked for.
func (r *resampler) multiply(f *filter, from, to int64) []float32 {
	b := f.band()
	spare := int(from % int64(b.period))
	rows := (spare + int(to-from) + b.period - 1) / b.period
	r.out, r.unit.Kernels = resize(r.out, rows*b.period), simd.Fastest()
	for row := 0; row < rows; row += len(b.rows) {
		for i, strip := range b.strips {
			at := row*b.period + i*stripWidth
			r.unit.Multiply(simd.Product{
				A: r.in[f.firstTap(from+int64(at-spare))-r.first:], B: strip, C: r.out[at:],
				Rows: b.rows[:min(rows-row, len(b.rows))], Terms: b.terms, Columns: min(stripWidth, b.period-i*stripWidth),
			})
		}
	}
	return r.out[spare:][:to-from]
}

// resize keeps the memory if it is large enough, but not its content.
func resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }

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
