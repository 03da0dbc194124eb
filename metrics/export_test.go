package metrics

import "slices"

// IntersectionCounts gives the true positives, false positives and cross-triggers of each annotated class.
func IntersectionCounts(truth Truth, detected Events, criteria Intersection) map[string][]any {
	e, err := evaluationOfTables(truth, DefaultOptions(), detected)
	if err != nil {
		panic(err)
	}
	set := e.testSet
	m := newMeasure(set, &intersectionCounter{Intersection: criteria})
	for i := range set.clips {
		for class, spans := range set.byClass(detected[set.clips[i].name], 1) {
			m.count(&m.classes[class], &set.clips[i], class, detectionsOf(spans))
		}
	}
	counts := map[string][]any{}
	for _, t := range m.classes {
		var last point
		for p := range t.points(set.once(), slices.Repeat([]float64{1}, len(set.classes))) {
			last = p
		}
		if len(t.references) > 0 {
			for kind, count := range map[string]float64{"tp": float64(last.tp), "fp": float64(last.fp), "ct": last.crossRate} {
				counts[kind] = append(counts[kind], count)
			}
		}
	}
	return counts
}

// Weighted is the report of a bootstrap sample.
func (r *Report) Weighted(w []int32) *Report { return r.counted.reweighted(r.counted.keptSweep(), w) }

// Apply returns the filtered scores of one recording, before any threshold. Both p and s must be valid.
// Filters that work in continuous time add frame edges.
func (p PostProcessing) Apply(s *Scores) *Scores {
	tracks := s.tracks()
	var edges []micros
	for c := range tracks {
		tracks[c] = p.Rule(s.Classes[c]).filter(tracks[c])
		if !slices.Equal(edges, tracks[c].edges) {
			edges = append(edges, tracks[c].edges...)
			slices.Sort(edges)
			edges = slices.Compact(edges)
		}
	}
	out := &Scores{Classes: s.Classes, Values: make([][]float64, len(tracks))}
	for _, edge := range edges {
		out.Edges = append(out.Edges, edge.seconds())
	}
	for c, t := range tracks {
		out.Values[c] = make([]float64, len(edges)-1)
		frame := 0
		for i := range out.Values[c] {
			if t.edges[frame+1] <= edges[i] {
				frame++
			}
			out.Values[c][i] = t.values[frame]
		}
	}
	return out
}
