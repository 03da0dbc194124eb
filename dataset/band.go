package dataset

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/resct/resct-gpu/audio"
)

const (
	bandExamples   = 15 // of each class
	spectrumSize   = 256
	soundFrames    = 256 // the most that are taken from an example
	clipFrames     = 40  // from which a clip's background is taken
	overBackground = 20  // the factor in power by which a sound exceeds the quietest fifth of its clip; noise reaches 4.5
	leastExcess    = 1.5 // in the sum of logarithms over all bins; less is chance
	underPeak      = 300 // the factor below a sound's peak at which its band ends
)

// LowestHz says where each class lies: in a typical example, three quarters of the sound are above this frequency. It
// leaves out a class that seldom stands out from its clips. rate is that of the set.
func (s *Set) LowestHz(rate int) map[string]int {
	type example struct {
		clip *Clip
		Event
	}
	examples := make([][]example, len(s.Classes))
	for _, clips := range [][]Clip{s.Synthetic, s.Strong, s.Weak} {
		for i := range clips {
			clip := &clips[i]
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
	lowest, a := map[string]int{}, newAnalyser()
	for class, all := range examples {
		var bins []int
		for i, n := 0, min(len(all), bandExamples); i < n; i++ {
			e := all[i*len(all)/n]
			if bin, ok := a.lowestBin(e.clip.Samples, e.Event); ok {
				bins = append(bins, bin)
			}
		}
		if slices.Sort(bins); 3*len(bins) > min(len(all), bandExamples) {
			lowest[s.Classes[class]] = bins[(len(bins)-1)/2] * rate / spectrumSize
		}
	}
	return lowest
}

type analyser struct {
	plan          *f32.STFTPlan
	window, frame []float32
}

func newAnalyser() analyser {
	plan, _ := f32.NewSTFTPlan(spectrumSize) // the size is a power of two
	return analyser{plan, audio.Hann(spectrumSize), make([]float32, spectrumSize)}
}

// spectra returns the power spectra of up to so many frames, spread evenly over a stretch. It passes over padding.
func (a analyser) spectra(clip []int16, from, to, most int) (spectra [][]float32) {
	for i, n := 0, min((to-from)/spectrumSize+1, most); i < n && len(clip) >= spectrumSize; i++ {
		start := min(max(from+(2*i+1)*(to-from)/(2*n)-spectrumSize/2, 0), len(clip)-spectrumSize)
		if f32.Int16ToFloat32Scale(a.frame, clip[start:][:spectrumSize], 1); f32.MaxAbs(a.frame) > 0 {
			power := make([]float32, a.plan.NumBins())
			a.plan.STFTPowerInto(power, a.frame, a.window, spectrumSize, f32.NoPad)
			spectra = append(spectra, power)
		}
	}
	return spectra
}

// lowestBin returns the bin below which lies a quarter of what an event adds to its clip, in decibels.
func (a analyser) lowestBin(clip []int16, e Event) (bin int, standsOut bool) {
	end := len(clip)
	for end > e.Offset && clip[end-1] == 0 {
		end--
	}
	sound, background := a.spectra(clip, e.Onset, e.Offset, soundFrames), a.spectra(clip, 0, end, clipFrames)
	if sound == nil || background == nil {
		return 0, false
	}
	power, least, column := make([]float32, a.plan.NumBins()), make([]float32, a.plan.NumBins()), make([]float32, len(background))
	for _, spectrum := range sound {
		f32.AddScaled(power, 1/float32(len(sound)), spectrum)
	}
	for bin := range power {
		for i := range column {
			column[i] = background[i][bin]
		}
		slices.Sort(column)
		if least[bin] = overBackground * column[len(column)/5]; power[bin] <= least[bin] {
			power[bin] = 0
		}
	}
	power[0], power[len(power)-1] = 0, 0 // these bins are real, so that noise varies more in them
	peak := max(f32.Max(power), 1)
	var total float64
	sums := make([]float64, len(power))
	for bin := range power {
		total += max(math.Log(float64(power[bin]/max(least[bin], peak/underPeak))), 0)
		sums[bin] = total
	}
	bin, _ = slices.BinarySearch(sums, total/4)
	return bin, total > leastExcess
}
