package metrics

import "math"

// FScore is one family of F1 figures: by events, segments, intersections or clips.
type FScore struct {
	// Macro averages the classes that have references. One that is never hit counts as 0.
	Macro Rates
	// Micro pools the counts of all classes, also of those that occur only in the detections.
	Micro         Rates
	Total         Counts
	Substitutions int // a miss and a false positive of another class in the same place, counted as one error in Micro
	PerClass      []ClassFScore
}

// ClassFScore is the result of one class. Without references its F1, recall and error rate are NaN.
type ClassFScore struct {
	Class string
	Rates
	Counts
	// Threshold is set for best-threshold scores. It is +Inf if no threshold gives a hit, and -Inf if detecting everything is best.
	Threshold float64
}

// Counts are true positives, false positives and references.
type Counts struct{ TP, FP, References int }

// Rates run from 0 to 1, except that an error rate has no upper limit.
type Rates struct{ F1, Precision, Recall, ErrorRate float64 }

func (c Counts) rates(substitutions int) Rates {
	if c.References == 0 {
		return Rates{F1: math.NaN(), Recall: math.NaN(), ErrorRate: math.NaN()}
	}
	return Rates{
		F1:        float64(2*c.TP) / float64(c.TP+c.FP+c.References),
		Precision: float64(c.TP) / float64(max(c.TP+c.FP, 1)),
		Recall:    float64(c.TP) / float64(c.References),
		ErrorRate: float64(c.References-c.TP+c.FP-substitutions) / float64(c.References),
	}
}

func newFScore(perClass []ClassFScore, substitutions int) *FScore {
	f := &FScore{PerClass: perClass, Substitutions: substitutions}
	var sum Rates
	var scored float64
	for i := range perClass {
		c := &perClass[i]
		c.Rates = c.rates(0)
		f.Total = Counts{f.Total.TP + c.TP, f.Total.FP + c.FP, f.Total.References + c.References}
		if c.References > 0 {
			sum = Rates{sum.F1 + c.F1, sum.Precision + c.Precision, sum.Recall + c.Recall, sum.ErrorRate + c.ErrorRate}
			scored++
		}
	}
	f.Macro = Rates{sum.F1 / scored, sum.Precision / scored, sum.Recall / scored, sum.ErrorRate / scored}
	f.Micro = f.Total.rates(substitutions)
	return f
}

// finalCounts are the counts at the lowest threshold, where every detection is included.
func (t *classTally) finalCounts(w weights) Counts {
	c := Counts{References: int(w.sum(t.references))}
	for _, ch := range t.changes {
		c.TP, c.FP = c.TP+int(w[ch.clip])*int(ch.tp), c.FP+int(w[ch.clip])*int(ch.fp)
	}
	return c
}

// bestPoint is the one with the highest F1, and among equals the one with the highest threshold.
func (t *classTally) bestPoint(w weights) (point, Counts) {
	references := w.sum(t.references)
	best := point{score: math.Inf(1), nextScore: math.Inf(1)}
	for p := range t.points(w, nil) {
		if p.tp*(best.tp+best.fp+references) > best.tp*(p.tp+p.fp+references) {
			best = p
		}
	}
	return best, Counts{int(best.tp), int(best.fp), int(references)}
}

// midway is the threshold that gives p with the widest margin.
func (p point) midway() float64 {
	if middle := p.score/2 + p.nextScore/2; middle < p.score {
		return middle
	}
	return p.nextScore
}
