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
