package metrics_test

import (
	"math"
	"slices"

	"github.com/resct/resct-gpu/metrics"
)

// These are the definitions written out with no care for speed. Times are in 1/16 s, so that sums are exact.

func ofClass(events []metrics.Event, class string) []metrics.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e metrics.Event) bool { return e.Label != class })
}

func slowMerge(events []metrics.Event) []metrics.Event {
	for i, a := range events {
		for j, b := range events[:i] {
			if a.Label == b.Label && slowOverlap(a, []metrics.Event{b}) > 0 {
				merged := slices.Clone(events)
				merged[j].Onset, merged[j].Offset = min(a.Onset, b.Onset), max(a.Offset, b.Offset)
				return slowMerge(slices.Delete(merged, i, i+1))
			}
		}
	}
	return events
}

func slowOverlap(e metrics.Event, others []metrics.Event) (seconds float64) {
	for _, other := range others {
		seconds += max(0, min(e.Offset, other.Offset)-max(e.Onset, other.Onset))
	}
	return seconds
}

func liesWithin(e metrics.Event, others []metrics.Event, share float64) bool {
	return slowOverlap(e, others) >= share*(e.Offset-e.Onset)-1e-9
}

func slowDecode(s *metrics.Scores, threshold float64) (events []metrics.Event) {
	for c, values := range s.Values {
		for i, v := range values {
			if v > threshold && i > 0 && values[i-1] > threshold {
				events[len(events)-1].Offset = s.Edges[i+1]
			} else if v > threshold {
				events = append(events, metrics.Event{Onset: s.Edges[i], Offset: s.Edges[i+1], Label: s.Classes[c]})
			}
		}
	}
	return events
}

// slowMatches tries every way to pair the events.
func slowMatches(references, detected []metrics.Event, c metrics.Collar) int {
	if len(references) == 0 {
		return 0
	}
	r, best := references[0], slowMatches(references[1:], detected, c)
	for i, d := range detected {
		if math.Abs(r.Onset-d.Onset) <= c.Seconds && math.Abs(r.Offset-d.Offset) <= max(c.Seconds, c.OffsetShare*(r.Offset-r.Onset))+1e-9 {
			best = max(best, 1+slowMatches(references[1:], slices.Delete(slices.Clone(detected), i, i+1), c))
		}
	}
	return best
}

// slowCounter counts one class in one clip.
type slowCounter func(references, detected []metrics.Event) metrics.Counts

func slowCollar(c metrics.Collar) slowCounter {
	return func(references, detected []metrics.Event) metrics.Counts {
		tp := slowMatches(references, detected, c)
		return metrics.Counts{TP: tp, FP: len(detected) - tp, References: len(references)}
	}
}

func slowSegments(seconds float64) slowCounter {
	return func(references, detected []metrics.Event) (c metrics.Counts) {
		for start := 0.0; start < clipSeconds; start += seconds {
			segment := metrics.Event{Onset: start, Offset: start + seconds}
			positive, found := slowOverlap(segment, references) > 0, slowOverlap(segment, detected) > 0
			c = metrics.Counts{TP: c.TP + one(positive && found), FP: c.FP + one(found && !positive), References: c.References + one(positive)}
		}
		return c
	}
}

func slowIntersection(criteria metrics.Intersection) slowCounter {
	return func(references, detected []metrics.Event) metrics.Counts {
		relevant, failed := splitByDTC(references, detected, criteria.DTC)
		c := metrics.Counts{FP: len(failed), References: len(references)}
		for _, r := range references {
			c.TP += one(liesWithin(r, relevant, criteria.GTC))
		}
		return c
	}
}

func splitByDTC(references, detected []metrics.Event, dtc float64) (relevant, failed []metrics.Event) {
	for _, d := range slowMerge(detected) {
		if liesWithin(d, references, dtc) {
			relevant = append(relevant, d)
		} else {
			failed = append(failed, d)
		}
	}
	return relevant, failed
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (count slowCounter) total(truth, detected metrics.Events, class string) (sum metrics.Counts) {
	for clip, events := range truth {
		c := count(ofClass(slowMerge(events), class), ofClass(detected[clip], class))
		sum = metrics.Counts{TP: sum.TP + c.TP, FP: sum.FP + c.FP, References: sum.References + c.References}
	}
	return sum
}

func slowF1(c metrics.Counts) float64 { return 2 * float64(c.TP) / float64(c.TP+c.FP+c.References) }

func slowPSDS(truth metrics.Events, points []metrics.Events, s metrics.Scenario) float64 {
	lengths := map[string]float64{}
	for _, events := range truth {
		for _, e := range slowMerge(events) {
			lengths[e.Label] += e.Offset - e.Onset
		}
	}
	steps, corners := map[string][]metrics.Step{}, []float64{0, s.MaxEFPR}
	for class := range lengths {
		for _, detected := range points {
			c := slowIntersection(s.Intersection).total(truth, detected, class)
			efpr := 3600 * float64(c.FP) / (clipSeconds * float64(len(truth)))
			for clip, events := range truth {
				events = slowMerge(events)
				_, failed := splitByDTC(ofClass(events, class), ofClass(detected[clip], class), s.DTC)
				for _, d := range failed {
					for other, length := range lengths {
						if other != class && liesWithin(d, ofClass(events, other), s.CTTC) {
							efpr += s.AlphaCT * 3600 / length / float64(len(lengths)-1)
						}
					}
				}
			}
			steps[class] = append(steps[class], metrics.Step{EFPR: efpr, TPR: float64(c.TP) / float64(c.References)})
			corners = append(corners, min(efpr, s.MaxEFPR))
		}
	}
	slices.Sort(corners)
	var area float64
	for i, x := range corners[:len(corners)-1] {
		var heights []float64
		var mean, variance float64
		for _, ofOne := range steps {
			var y float64
			for _, step := range ofOne {
				y = max(y, step.TPR*float64(one(step.EFPR <= x)))
			}
			heights, mean = append(heights, y), mean+y/float64(len(steps))
		}
		for _, y := range heights {
			variance += (y - mean) * (y - mean) / float64(len(steps))
		}
		area += (corners[i+1] - x) * max(0, mean-s.AlphaST*math.Sqrt(variance))
	}
	return area / s.MaxEFPR
}

// slowRanking gives each segment's highest score, for the segments with the class and those without.
func slowRanking(truth metrics.Events, scores map[string]*metrics.Scores, class int, seconds float64) (positive, negative []float64) {
	for clip, s := range scores {
		for start := 0.0; start < clipSeconds; start += seconds {
			highest := math.Inf(-1)
			for i, v := range s.Values[class] {
				if s.Edges[i] < start+seconds && s.Edges[i+1] > start {
					highest = max(highest, v)
				}
			}
			if slowOverlap(metrics.Event{Onset: start, Offset: start + seconds}, ofClass(truth[clip], s.Classes[class])) > 0 {
				positive = append(positive, highest)
			} else {
				negative = append(negative, highest)
			}
		}
	}
	return positive, negative
}

// slowAUC is the chance that a positive outranks a negative.
func slowAUC(positive, negative []float64) (auc float64) {
	for _, p := range positive {
		for _, n := range negative {
			auc += float64(one(p > n)+one(p >= n)) / 2
		}
	}
	return auc / float64(len(positive)*len(negative))
}

func slowAveragePrecision(positive, negative []float64) (sum float64) {
	atLeast := func(scores []float64, v float64) (n float64) {
		for _, score := range scores {
			n += float64(one(score >= v))
		}
		return n
	}
	for _, p := range positive {
		sum += atLeast(positive, p) / (atLeast(positive, p) + atLeast(negative, p))
	}
	return sum / float64(len(positive))
}
