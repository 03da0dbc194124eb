package plot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/resct/resct-gpu/metrics"
)

// ROC plots a scenario's effective curve, whose area is the PSDS, over those of the classes. Of many classes, the
// weakest are named. The legend's scores are written by format.
func ROC(psds metrics.PSDS, classes []string, format func(float64) string) Plot {
	const mostUnnamed = 100 // more would only darken the picture
	var ranked []int
	for c, curve := range psds.ClassROC {
		if curve != nil {
			ranked = append(ranked, c)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(psds.PerClass[b], psds.PerClass[a]) })
	unnamed := max(0, len(ranked)-len(Colours))
	named := slices.Sorted(slices.Values(ranked[unnamed:])) // a class keeps its colour from plot to plot

	lines := []Line{{
		Name: "Effective", Value: format(psds.Value), Colour: "currentColor", Width: 2.5, Stairs: true, Filled: true, Points: corners(psds, psds.ROC),
	}}
	for _, c := range ranked[unnamed:] {
		lines = append(lines, Line{
			Name: classes[c], Value: format(psds.PerClass[c]), Colour: Colours[slices.Index(named, c)], Width: 1.3,
			Stairs: true, Points: corners(psds, psds.ClassROC[c]),
		})
	}
	for i := range min(unnamed, mostUnnamed) {
		c := ranked[i*unnamed/min(unnamed, mostUnnamed)]
		lines = append(lines, Line{Colour: "#aaa", Width: 0.5, Stairs: true, Points: corners(psds, psds.ClassROC[c])})
	}
	if unnamed > 0 {
		lines[1+len(Colours)].Name = fmt.Sprint(unnamed, " with higher scores")
	}
	return Plot{
		X: Axis{Label: "Effective false positives per hour", To: psds.Scenario.MaxEFPR}, Y: Axis{Label: "True positive rate", To: 1}, Lines: lines,
	}
}

func corners(psds metrics.PSDS, curve metrics.Curve) []Point {
	points := []Point{{}}
	for _, step := range curve {
		points = append(points, Point{step.EFPR, step.TPR})
	}
	return append(points, Point{psds.Scenario.MaxEFPR, points[len(points)-1].Y})
}
