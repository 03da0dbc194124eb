package metrics

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/resct/resct-gpu/internal/parallel"
)

// FewestToResample is the number of clips that intervals and p-values need. With fewer they are NaN, since they would
// be far too confident: on two clips, a 95 % interval holds the true value less than half of the time.
const FewestToResample = 20

// Interval is a headline figure with its 95 % confidence interval.
type Interval struct {
	Figure
	Low, High float64
}

// Difference is by how much one system's headline figure exceeds another's.
type Difference struct {
	Interval
	P float64 // two-sided: about how often chance alone would give a difference this large
}

// Bootstrap returns percentile intervals for the figures of Summary; that of a PSDS is centred on its value. Each resample
// draws as many clips as were scored, with replacement; 1,000 resamples are usual. The result depends only on the seed.
// Frame scores are read again, so they must not have changed since the evaluation.
func (r *Report) Bootstrap(resamples int, seed uint64) []Interval {
	samples := r.resample(resamples, seed)
	var intervals []Interval
	for i, f := range r.Summary() {
		interval := newInterval(f, samples[f.Name])
		// A PSDS subtracts the spread between classes. Resampling widens that spread, which would put the interval too low.
		if half := (interval.High - interval.Low) / 2; i < len(r.PSDS) {
			interval.Low, interval.High = max(0, f.Value-half), min(1, f.Value+half)
		}
		intervals = append(intervals, interval)
	}
	return intervals
}

// Compare returns a − b for the figures that both reports have. Both systems are scored on the same resamples, which
// shows smaller differences than two separate intervals can. The reports must cover the same clips.
func Compare(a, b *Report, resamples int, seed uint64) ([]Difference, error) {
	if !slices.EqualFunc(a.counted.clips, b.counted.clips, func(x, y clipTruth) bool { return x.name == y.name }) {
		return nil, errors.New("the two systems were scored on different clips")
	}
	ofA, ofB := a.resample(resamples, seed), b.resample(resamples, seed)
	var differences []Difference
	for _, f := range a.Summary() {
		if _, shared := ofB[f.Name]; !shared {
			continue
		}
		samples := ofA[f.Name]
		defined, notAbove, notBelow := 1.0, 1.0, 1.0 // the extra one keeps p above 0
		for i, other := range ofB[f.Name] {
			samples[i] -= other
			defined += float64(oneIf(!math.IsNaN(samples[i])))
			notAbove += float64(oneIf(samples[i] <= 0))
			notBelow += float64(oneIf(samples[i] >= 0))
		}
		f.Value -= b.Value(f.Name)
		d := Difference{newInterval(f, samples), math.NaN()}
		if !math.IsNaN(d.Low) {
			d.P = min(1, 2*min(notAbove, notBelow)/defined)
		}
		differences = append(differences, d)
	}
	return differences, nil
}

// resample returns each figure's value in each resample.
func (r *Report) resample(resamples int, seed uint64) map[string][]float64 {
	if resamples < 0 || r.Coverage.Clips-r.Coverage.UnknownClips < FewestToResample {
		resamples = 0
	}
	samples := map[string][]float64{}
	for _, f := range r.Summary() {
		samples[f.Name] = make([]float64, resamples)
	}
	kept := r.counted.keptSweep()
	_ = parallel.For(context.Background(), resamples, nil, func(i int) error { // no job fails
		w := drawClips(len(r.counted.clips), rand.New(rand.NewPCG(seed, uint64(i))))
		for _, f := range r.counted.reweighted(kept, w).Summary() {
			samples[f.Name][i] = f.Value
		}
		return nil
	})
	return samples
}

func drawClips(clips int, random *rand.Rand) weights {
	w := make(weights, clips)
	for range clips {
		w[random.IntN(clips)]++
	}
	return w
}

// newInterval leaves out resamples in which the figure is undefined.
func newInterval(f Figure, samples []float64) Interval {
	samples = slices.DeleteFunc(samples, math.IsNaN)
	if len(samples) == 0 {
		return Interval{f, math.NaN(), math.NaN()}
	}
	slices.Sort(samples)
	quantile := func(q float64) float64 {
		i, fraction := math.Modf(q * float64(len(samples)-1))
		return samples[int(i)] + fraction*(samples[min(int(i)+1, len(samples)-1)]-samples[int(i)])
	}
	return Interval{f, quantile(0.025), quantile(0.975)}
}
