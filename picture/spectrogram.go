package picture

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/tphakala/simd/f32"
	"gorgonia.org/tensor"
)

const (
	maxColumns    = 2 * plotWidth
	windowsPerSec = 24 // the window is the next power of two above this share of a second
	decibelRange  = 80
)

// A Spectrogram gathers a recording of any length in bounded memory. As the recording grows, each column covers more
// time and keeps the peak of each frequency, so that brief sounds stay in sight.
type Spectrogram struct {
	rate, samples int
	plan          *f32.STFTPlan
	window, power []float32
	pending       []float32 // starts with the next frame
	centre        int       // of that frame, in samples
	columnSamples int
	columns       [][]float32 // [column][bin]
}

// NewSpectrogram starts on mono samples at rate Hz.
func NewSpectrogram(rate int) *Spectrogram {
	size := max(1<<bits.Len(uint(rate/windowsPerSec)), 64)
	plan, _ := f32.NewSTFTPlan(size) // takes every power of two
	s := &Spectrogram{
		rate: rate, plan: plan, window: make([]float32, size), power: make([]float32, plan.NumBins()),
		pending: make([]float32, size/2), columnSamples: size / 8,
	}
	for i := range s.window {
		s.window[i] = float32(1-math.Cos(2*math.Pi*float64(i)/float64(size))) / 2
	}
	return s
}

// Add takes the next samples.
func (s *Spectrogram) Add(samples []float32) {
	s.samples += len(samples)
	s.pending = append(s.pending, samples...)
	start, size := 0, len(s.window)
	for start+size <= len(s.pending) {
		s.plan.STFTPowerInto(s.power, s.pending[start:start+size], s.window, size, f32.NoPad)
		if s.centre == maxColumns*s.columnSamples {
			s.halve()
		}
		if at := s.centre / s.columnSamples; at < len(s.columns) {
			raise(s.columns[at], s.power)
		} else {
			s.columns = append(s.columns, slices.Clone(s.power))
		}
		hop := min(s.columnSamples, size/2)
		start, s.centre = start+hop, s.centre+hop
	}
	s.pending = slices.Delete(s.pending, 0, start)
}

func (s *Spectrogram) halve() {
	for i := range maxColumns / 2 {
		// While a column is only one frame, every second one is dropped. Taking the peak of two would make the start
		// of the recording look louder than the rest.
		if s.columnSamples >= len(s.window)/2 {
			raise(s.columns[2*i], s.columns[2*i+1])
		}
		s.columns[i] = s.columns[2*i]
	}
	s.columns, s.columnSamples = s.columns[:maxColumns/2], 2*s.columnSamples
}

func raise(peaks, powers []float32) {
	for i, power := range powers {
		peaks[i] = max(peaks[i], power)
	}
}

func (s *Spectrogram) seconds() float64 { return float64(s.samples) / float64(s.rate) }

func mel(hertz float64) float64 { return math.Log1p(hertz / 700) }

// heightOf is how far up the mel axis a frequency lies, from 0 to 1.
func (s *Spectrogram) heightOf(hertz float64) float64 { return mel(hertz) / mel(float64(s.rate)/2) }

// Image has the lowest frequency at the bottom. Its colours span the levels that occur, up to decibelRange.
func (s *Spectrogram) Image(width, height int) *image.Paletted {
	out := image.NewPaletted(image.Rect(0, 0, width, height), heat())
	if len(s.columns) == 0 {
		return out
	}
	bins := make([]int, height+1) // at which each row starts
	for y := range bins {
		hertz := 700 * math.Expm1(mel(float64(s.rate)/2)*float64(y)/float64(height))
		bins[y] = int(math.Round(hertz / float64(s.rate) * float64(len(s.window))))
	}
	columnAt := func(x int) int { return min(x*s.samples/width/s.columnSamples, len(s.columns)-1) }
	levels, peaks := make([]float32, width*height), make([]float32, len(s.power))
	for x := range width {
		copy(peaks, s.columns[columnAt(x)])
		for at := columnAt(x) + 1; at < columnAt(x+1); at++ {
			raise(peaks, s.columns[at])
		}
		for y := range height {
			peak := slices.Max(peaks[bins[y]:max(bins[y+1], bins[y]+1)])
			levels[(height-1-y)*width+x] = float32(10 * math.Log10(float64(peak)+1e-12))
		}
	}
	high := slices.Max(levels)
	low := max(high-decibelRange, slices.Min(levels))
	for i, level := range levels {
		out.Pix[i] = uint8(255 * max(level-low, 0) / max(high-low, 1))
	}
	return out
}

// Features draws the front end's bands × frames, which lie in [−1, 1], with the lowest band at the bottom.
func Features(features *tensor.Dense, width, height int) *image.Paletted {
	bands, frames, values := features.Shape()[0], features.Shape()[1], features.Float32s()
	out := image.NewPaletted(image.Rect(0, 0, width, height), heat())
	for y := range height {
		band := values[(bands-1-y*bands/height)*frames:]
		for x := range width {
			out.SetColorIndex(x, y, uint8(min(max((band[x*frames/width]+1)*128, 0), 255)))
		}
	}
	return out
}

// WriteFeatures writes them as a PNG picture, with one column for each frame.
func WriteFeatures(features *tensor.Dense, out io.Writer) error {
	const bandHeight = 2
	return png.Encode(out, Features(features, features.Shape()[1], bandHeight*features.Shape()[0]))
}

// heat is 256 colours from black through purple and orange to pale yellow, growing steadily lighter.
func heat() color.Palette {
	stops := []color.RGBA{{0, 0, 5, 255}, {60, 15, 110, 255}, {170, 45, 110, 255}, {245, 125, 50, 255}, {252, 250, 190, 255}}
	palette := make(color.Palette, 256)
	for i := range palette {
		stop, share := math.Modf(float64(i*(len(stops)-1)) / float64(len(palette)))
		palette[i] = blend(stops[int(stop)], stops[int(stop)+1], share)
	}
	return palette
}

func blend(from, to color.RGBA, share float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + share*(float64(b)-float64(a))) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}
}
