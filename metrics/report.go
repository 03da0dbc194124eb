package metrics

import "math"

// Report holds every figure that the input allows. The others are nil.
type Report struct {
	Classes  []string // sorted; those of the truth and those of the system
	Coverage Coverage
	Options  Options

	// F1 at the given thresholds.
	Event, Segment, Intersection, Clip *FScore
	// F1 at each class's best threshold, which is chosen on the very clips that are scored.
	BestEvent, BestSegment, BestIntersection, BestClip *FScore

	PSDS             []PSDS // one for each scenario
	AUC              *AUC   // of segments
	AveragePrecision *Mean  // of clips

	counted *evaluation
}

// Names of the headline figures. A PSDS has the name of its scenario.
const (
	EventF1        = "event_f1"
	SegmentF1      = "segment_f1"
	IntersectionF1 = "intersection_f1"
	ClipF1         = "clip_f1"
	MPAUC          = "mpauc"
	ClipAP         = "clip_ap"
)

var familyNames = [families]string{EventF1, SegmentF1, IntersectionF1, ClipF1}

// Figure is one headline number: a macro average from 0 to 1.
type Figure struct {
	Name  string
	Value float64
}

// Summary lists the headline figures that the input allows.
func (r *Report) Summary() []Figure {
	var figures []Figure
	for _, p := range r.PSDS {
		figures = append(figures, Figure{p.Scenario.Name, p.Value})
	}
	for family, f := range []*FScore{r.Event, r.Segment, r.Intersection, r.Clip} {
		if f != nil {
			figures = append(figures, Figure{familyNames[family], f.Macro.F1})
		}
	}
	if r.AUC != nil {
		figures = append(figures, Figure{MPAUC, r.AUC.Partial.Value}, Figure{ClipAP, r.AveragePrecision.Value})
	}
	return figures
}

// Value returns a headline figure, such as "psds1" or EventF1, or NaN if the report does not have it.
func (r *Report) Value(name string) float64 {
	for _, f := range r.Summary() {
		if f.Name == name {
			return f.Value
		}
	}
	return math.NaN()
}

func (e *evaluation) report(w weights) *Report {
	r := &Report{Classes: e.classes, Coverage: e.coverage, Options: e.options, counted: e}
	if e.fixed != nil {
		r.Event, r.Segment = e.fixedFScore(byEvent, w), e.fixedFScore(bySegment, w)
		r.Intersection, r.Clip = e.fixedFScore(byIntersection, w), e.fixedFScore(byClip, w)
	}
	if e.swept == nil {
		return r
	}
	for i, s := range e.options.Scenarios {
		r.PSDS = append(r.PSDS, newPSDS(s, e.swept[families+i].classes, e.exposure, w))
	}
	if e.thresholds == nil {
		r.AUC = newAUC(e.swept[bySegment].classes, w, w.sum(e.segments), e.options.MaxFPR)
		precisions := make([]float64, len(e.classes))
		for c := range precisions {
			precisions[c] = e.swept[byClip].classes[c].averagePrecision(w, int64(len(e.clips)))
		}
		r.AveragePrecision = new(newMean(precisions))
	}
	return r
}

func (e *evaluation) fixedFScore(family int, w weights) *FScore {
	m := e.fixed[family]
	perClass := make([]ClassFScore, len(e.classes))
	for c, class := range e.classes {
		perClass[c] = ClassFScore{Class: class, Counts: m.classes[c].finalCounts(w), Threshold: math.NaN()}
	}
	return newFScore(perClass, int(w.sum(m.substitutions)))
}

func (e *evaluation) addBest(r *Report) {
	if e.swept == nil {
		return
	}
	w := e.once()
	for family, best := range []**FScore{&r.BestEvent, &r.BestSegment, &r.BestIntersection, &r.BestClip} {
		perClass := make([]ClassFScore, len(e.classes))
		for c, class := range e.classes {
			p, counts := e.swept[family].classes[c].bestPoint(w)
			perClass[c] = ClassFScore{Class: class, Counts: counts, Threshold: e.threshold(p)}
		}
		*best = newFScore(perClass, 0)
	}
}
