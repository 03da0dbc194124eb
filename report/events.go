package report

import (
	"math"
	"sort"

	"github.com/resct/resct-gpu/metrics"
)

// within cuts events to a stretch of time, and counts their times from its start.
func within(events []metrics.Event, from, to float64) []metrics.Event {
	kept := []metrics.Event{}
	for _, e := range events {
		if e.Onset < to && e.Offset > from {
			kept = append(kept, metrics.Event{Onset: max(e.Onset, from) - from, Offset: min(e.Offset, to) - from, Label: e.Label})
		}
	}
	return kept
}

// union measures the time that events cover, and counts its stretches. It sorts the events.
func union(events []metrics.Event) (seconds float64, spans int) {
	metrics.Sort(events, nil)
	end := math.Inf(-1)
	for _, e := range events {
		if e.Onset >= end {
			spans, end = spans+1, e.Onset
		}
		seconds, end = seconds+max(e.Offset-end, 0), max(end, e.Offset)
	}
	return seconds, spans
}

// framesOf returns the frames that a stretch of time touches, from (included) to (excluded).
func framesOf(edges []float64, onset, offset float64) (from, to int) {
	frames := len(edges) - 1
	return sort.Search(frames, func(i int) bool { return edges[i+1] > onset }), sort.Search(frames, func(i int) bool { return edges[i] >= offset })
}
