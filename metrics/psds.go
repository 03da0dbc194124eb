package metrics

import (
	"cmp"
	"math"
	"slices"
)

// Scenario holds the settings of a polyphonic sound detection score.
type Scenario struct {
	Name string `json:"name"` // starts with "psds", which keeps it apart from the other figures
	Intersection
	AlphaCT float64 `json:"alpha_ct"` // the cost of cross-triggers
	AlphaST float64 `json:"alpha_st"` // the cost of differences between classes
	MaxEFPR float64 `json:"max_efpr"` // false positives per hour
}

// PSDS1 is scenario 1 of DCASE task 4, which rewards exact timing.
func PSDS1() Scenario {
	return Scenario{Name: "psds1", Intersection: Intersection{DTC: 0.7, GTC: 0.7}, AlphaST: 1, MaxEFPR: 100}
}

// PSDS2 is scenario 2 of DCASE task 4, which rewards telling classes apart.
func PSDS2() Scenario {
	return Scenario{Name: "psds2", Intersection: Intersection{DTC: 0.1, GTC: 0.1, CTTC: 0.3}, AlphaCT: 0.5, AlphaST: 1, MaxEFPR: 100}
}

// PSDS is a polyphonic sound detection score: the area under the PSD-ROC, divided by its width.
type PSDS struct {
	Scenario Scenario
	Value    float64
	ROC      Curve
	// PerClass and ClassROC follow Report.Classes. A class without references has NaN and no curve.
	PerClass []float64
	ClassROC []Curve
}

// Curve is a staircase that starts at an eFPR of 0. Each step holds until the next.
type Curve []Step

// Step is a corner of a PSD-ROC.
type Step struct {
	EFPR float64 // effective false positives per hour
	TPR  float64
}

func (c Curve) meanHeight(width float64) float64 {
	if c == nil {
		return math.NaN()
	}
	var area float64
	right := width
	for _, step := range slices.Backward(c) {
		area, right = area+(right-step.EFPR)*step.TPR, step.EFPR
	}
	return area / width
}

// exposure is the time over which false positives and cross-triggers are counted.
type exposure struct {
	audio   []clipCount    // microseconds
	classes [][]clipCount  // microseconds of references
	masked  [][]maskedTime // by class
}

// A maskedTime is how much of a class's references, or of the whole audio, one mask covers.
type maskedTime struct {
	of int32
	clipCount
}

const wholeAudio = -1

const hour = float64(3600 * second)

// falseCosts are what a false positive, and a cross-trigger on each class, add to the eFPR.
type falseCosts struct {
	falsePositive float64
	crossTrigger  []float64
}

// falseCosts gives each class its costs, over the time in which it is known.
func (e exposure) falseCosts(s Scenario, w weights) func(class int) falseCosts {
	allAudio, allReferences := w.sum(e.audio), make([]int64, len(e.classes))
	for c, lengths := range e.classes {
		allReferences[c] = w.sum(lengths)
	}
	unmasked := s.falseCosts(allAudio, allReferences)
	return func(class int) falseCosts {
		if len(e.masked[class]) == 0 {
			return unmasked
		}
		audio, references := allAudio, slices.Clone(allReferences)
		for _, m := range e.masked[class] {
			if time := int64(w[m.clip]) * m.count; m.of == wholeAudio {
				audio -= time
			} else {
				references[m.of] -= time
			}
		}
		return s.falseCosts(audio, references)
	}
}

// falseCosts takes the microseconds of audio, and of each class's references.
func (s Scenario) falseCosts(audio int64, references []int64) falseCosts {
	perCrossTrigger := make([]float64, len(references))
	others := -1.0
	for c, total := range references {
		if total > 0 {
			perCrossTrigger[c] = s.AlphaCT * hour / float64(total)
			others++
		}
	}
	for c := range perCrossTrigger {
		perCrossTrigger[c] /= max(others, 1)
	}
	return falseCosts{hour / float64(audio), perCrossTrigger}
}

func newPSDS(s Scenario, curves []Curve) PSDS {
	p := PSDS{Scenario: s, PerClass: make([]float64, len(curves)), ClassROC: curves}
	for c, curve := range curves {
		p.PerClass[c] = curve.meanHeight(s.MaxEFPR)
	}
	p.ROC = effectiveROC(curves, s.AlphaST)
	p.Value = p.ROC.meanHeight(s.MaxEFPR)
	return p
}

// psdROC gives the highest true positive rate at or below each eFPR, or nil without references.
func (t *classTally) psdROC(w weights, costs falseCosts, maxEFPR float64) Curve {
	references := w.sum(t.references)
	if references == 0 {
		return nil
	}
	// The lowest eFPR for each number of hits. Detections merge as the threshold falls, so neither count is monotonic.
	cheapest := slices.Repeat([]float64{maxEFPR}, int(references)+1)
	cheapest[0] = 0
	for p := range t.head(w, maxEFPR/costs.falsePositive).points(w, costs.crossTrigger) {
		if efpr := float64(p.fp)*costs.falsePositive + p.crossRate; efpr < cheapest[p.tp] {
			cheapest[p.tp] = max(efpr, 0)
		}
	}
	var curve Curve
	limit := maxEFPR
	for tp, efpr := range slices.Backward(cheapest) {
		if efpr < limit {
			curve, limit = append(curve, Step{efpr, float64(tp) / float64(references)}), efpr
		}
	}
	slices.Reverse(curve)
	return curve
}

// effectiveROC is the mean of the classes' curves less alphaST times their standard deviation.
func effectiveROC(curves []Curve, alphaST float64) Curve {
	type classStep struct {
		Step
		class int
	}
	var steps []classStep
	var heights []float64
	for _, curve := range curves {
		for _, step := range curve {
			steps = append(steps, classStep{step, len(heights)})
		}
		if curve != nil {
			heights = append(heights, 0)
		}
	}
	slices.SortFunc(steps, func(a, b classStep) int { return cmp.Compare(a.EFPR, b.EFPR) })
	var effective Curve
	for i, step := range steps {
		heights[step.class] = step.TPR
		if i+1 < len(steps) && steps[i+1].EFPR == step.EFPR {
			continue
		}
		mean := newMean(heights).Value
		var squares float64
		for _, h := range heights {
			squares += (h - mean) * (h - mean)
		}
		effective = append(effective, Step{step.EFPR, max(0, mean-alphaST*math.Sqrt(squares/float64(len(heights))))})
	}
	return effective
}
