package dataset

import (
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
)

const (
	bandExamples   = 15 // of each class
	spectrumSize   = 256
	spectrumBins   = spectrumSize/2 + 1
	soundFrames    = 256 // the most that are taken from an example
	clipFrames     = 40  // from which a clip's background is taken
	overBackground = 20  // the factor in power by which a sound exceeds the quietest fifth of its clip; noise reaches 4.5
	overControl    = 3   // and by which it exceeds what is heard without it
	leastExcess    = 1.5 // in the sum of logarithms over all bins; less is chance
	underPeak      = 300 // the factor below a sound's peak at which its band ends
)

// LowestHz says where each class lies: in three quarters of its examples, nine tenths of the sound are above this
// frequency. It leaves out a class that seldom stands out from its clips, unless their rate gives a bound.
// rate is that of the set.
func (s *Set) LowestHz(rate int) map[string]int {
	clips, examples := s.examples()
	lowest, a := map[string]int{}, newAnalyser()
	contrasts := map[*Clip][]float32{} // of whole clips
	for class, all := range examples {
		// A sound without times is compared with the clips that lack it.
		usual := sync.OnceValue(func() []float32 {
			var others [][]float32
			for _, clip := range spread(slices.DeleteFunc(slices.Clone(clips), func(c *Clip) bool { return slices.Contains(c.Tags, class) }), bandExamples) {
				if contrasts[clip] == nil {
					contrasts[clip] = a.power(clip.Samples, 0, len(clip.Samples))
					f32.Div(contrasts[clip], contrasts[clip], a.background(clip.Samples))
				}
				others = append(others, contrasts[clip])
			}
			return quantiles(others, 2)
		})
		var bins []int
		for _, e := range spread(all, bandExamples) {
			samples, length := e.clip.Samples, e.Offset-e.Onset+spectrumSize/2
			background, control := a.background(samples), make([]float32, spectrumBins)
			if length > len(samples) {
				f32.Mul(control, background, usual())
			} else { // one with times is compared with the moments around it
				before, after := a.power(samples, e.Onset-length, e.Onset-spectrumSize/2), a.power(samples, e.Offset+spectrumSize/2, e.Offset+length)
				for bin := range control {
					control[bin] = max(before[bin], after[bin])
				}
			}
			if bin, ok := lowestBin(a.power(samples, e.Onset, e.Offset), background, control); ok {
				bins = append(bins, bin)
			}
		}
		if slices.Sort(bins); 3*len(bins) > min(len(all), bandExamples) {
			lowest[s.Classes[class]] = bins[len(bins)/4] * rate / spectrumSize
		} else if s.lowestRate < rate { // the model's rate would mislead, and recordings like these must pass
			lowest[s.Classes[class]] = s.lowestRate / 8
		}
	}
	return lowest
}

type example struct {
	clip *Clip
	Event
}

// examples returns the labelled clips, and the stretches in which each class is heard. That of a tag is its whole clip.
func (s *Set) examples() (clips []*Clip, examples [][]example) {
	examples = make([][]example, len(s.Classes))
	for _, part := range [][]Clip{s.Synthetic, s.Strong, s.Weak} {
		for i := range part {
			clip := &part[i]
			clips = append(clips, clip)
			events := slices.Clone(clip.Events)
			for _, m := range clip.Marks {
				if m.Value > 0.5 {
					events = append(events, m.Event)
				}
			}
			for _, class := range clip.Tags {
				if !slices.ContainsFunc(events, func(e Event) bool { return e.Class == class }) {
					events = append(events, Event{class, 0, len(clip.Samples)})
				}
			}
			for _, e := range events {
				examples[e.Class] = append(examples[e.Class], example{clip, e})
			}
		}
	}
	return clips, examples
}

type analyser struct {
	plan          *f32.STFTPlan
	window, frame []float32
}

func newAnalyser() analyser {
	plan, _ := f32.NewSTFTPlan(spectrumSize) // the size is a power of two
	return analyser{plan, audio.Hann(spectrumSize), make([]float32, spectrumSize)}
}

// spread picks up to so many items, evenly.
func spread[T any](all []T, most int) (some []T) {
	for i := range min(len(all), most) {
		some = append(some, all[i*len(all)/min(len(all), most)])
	}
	return some
}

// spectra returns the power spectra of up to so many frames, spread evenly over a stretch. It passes over padding.
func (a analyser) spectra(clip []int16, from, to, most int) (spectra [][]float32) {
	end := len(clip)
	for end > spectrumSize && clip[end-1] == 0 {
		end--
	}
	from, to = max(from, 0), min(to, end)
	for i, n := 0, min((to-from)/spectrumSize+1, most); i < n && from <= to && end >= spectrumSize; i++ {
		start := min(max(from+(2*i+1)*(to-from)/(2*n)-spectrumSize/2, 0), end-spectrumSize)
		if f32.Int16ToFloat32Scale(a.frame, clip[start:][:spectrumSize], 1); f32.MaxAbs(a.frame) > 0 {
			power := make([]float32, spectrumBins)
			a.plan.STFTPowerInto(power, a.frame, a.window, spectrumSize, f32.NoPad)
			spectra = append(spectra, power)
		}
	}
	return spectra
}

// power returns the mean spectrum of a stretch.
func (a analyser) power(clip []int16, from, to int) []float32 {
	mean, spectra := make([]float32, spectrumBins), a.spectra(clip, from, to, soundFrames)
	for _, spectrum := range spectra {
		f32.AddScaled(mean, 1/float32(len(spectra)), spectrum)
	}
	return mean
}

// background returns the power of the quietest fifth of a clip, in each bin. Rounding to 16 bits sets the least.
func (a analyser) background(clip []int16) []float32 {
	power := quantiles(a.spectra(clip, 0, len(clip), clipFrames), 5)
	f32.Clamp(power, power, 1, math.MaxFloat32)
	return power
}

// quantiles returns for each bin the value that one in so many spectra lies below.
func quantiles(spectra [][]float32, oneIn int) []float32 {
	values, column := make([]float32, spectrumBins), make([]float32, len(spectra))
	for bin := 0; bin < spectrumBins && len(spectra) > 0; bin++ {
		for i := range column {
			column[i] = spectra[i][bin]
		}
		slices.Sort(column)
		values[bin] = column[len(column)/oneIn]
	}
	return values
}

// lowestBin returns the bin below which lies a tenth of what a sound adds to its clip, in decibels.
func lowestBin(power, background, control []float32) (bin int, standsOut bool) {
	least := func(bin int) float32 { return max(overBackground*background[bin], overControl*control[bin]) }
	var peak float32
	for bin := 1; bin < spectrumBins-1; bin++ { // the outer bins are real, so that noise varies more in them
		if power[bin] > least(bin) {
			peak = max(peak, power[bin])
		}
	}
	var total float64
	sums := make([]float64, spectrumBins-1)
	for bin := 1; bin < len(sums); bin++ {
		total += max(math.Log(float64(power[bin]/max(least(bin), peak/underPeak))), 0)
		sums[bin] = total
	}
	bin, _ = slices.BinarySearch(sums, total/10)
	return bin, total > leastExcess
}
