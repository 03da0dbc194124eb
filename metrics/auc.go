package metrics

import "math"

// Mean is a figure for each class and their average. A class for which it is undefined has NaN and is left out.
type Mean struct {
	Value    float64
	PerClass []float64 // in the order of Report.Classes
}

func newMean(perClass []float64) Mean {
	var sum, count float64
	for _, v := range perClass {
		if !math.IsNaN(v) {
			sum, count = sum+v, count+1
		}
	}
	return Mean{sum / count, perClass}
}

// AUC holds areas under the ROC curve of segments.
type AUC struct {
	Full    Mean // mAUC
	Partial Mean // mpAUC: up to Options.MaxFPR, and divided by it
	// Staircase is Partial without interpolation between points, as in sed_scores_eval 0.0.4.
	Staircase Mean
	// McClish is Partial rescaled so that chance gives 0.5, as in scikit-learn.
	McClish Mean
}

// rocArea integrates a class's ROC curve up to a false positive rate, by trapezoids and by left-hand rectangles.
func (t *classTally) rocArea(w weights, segments int64, maxFPR float64) (trapezoids, rectangles float64) {
	positives := w.sum(t.references)
	if positives == 0 || positives == segments {
		return math.NaN(), math.NaN()
	}
	var x, y float64
	lineTo := func(fpr, tpr float64) {
		if width := min(fpr, maxFPR) - x; width > 0 {
			rectangles += width * y
			trapezoids += width * (y + (tpr-y)*width/(fpr-x)/2)
		}
		x, y = fpr, tpr
	}
	for p := range t.points(w, nil) {
		lineTo(float64(p.fp)/float64(segments-positives), float64(p.tp)/float64(positives))
		if x >= maxFPR {
			break
		}
	}
	lineTo(1, 1)
	return trapezoids / maxFPR, rectangles / maxFPR
}

func mcClish(partial []float64, maxFPR float64) (rescaled []float64) {
	chance := maxFPR / 2
	for _, area := range partial {
		rescaled = append(rescaled, (1+(area-chance)/(1-chance))/2)
	}
	return rescaled
}

// averagePrecision weights the precision at each threshold by the recall gained there, without interpolation.
// Units that are never detected come last, all at once.
func (t *classTally) averagePrecision(w weights, units int64) float64 {
	positives := w.sum(t.references)
	var sum float64
	var found int64
	for p := range t.points(w, nil) {
		if p.tp > found {
			sum += float64(p.tp-found) * float64(p.tp) / float64(p.tp+p.fp)
			found = p.tp
		}
	}
	sum += float64(positives-found) * float64(positives) / float64(units)
	return sum / float64(positives)
}
