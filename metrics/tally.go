package metrics

import (
	"iter"
	"slices"
)

// change is how one clip's counts change when the threshold falls below a score. Summing changes by falling score
// gives the counts at every threshold (Ebbers, Haeb-Umbach and Serizel, ICASSP 2022); weighting them by clip gives a
// bootstrap sample.
type change struct {
	score float64
	clip  int32
	hits
	crossed int32 // 0, or 1 + a class; fp then counts cross-triggers on that class
}

type hits struct{ tp, fp int32 }

// classTally is all that one metric has counted for one class.
type classTally struct {
	changes    []change
	references []clipCount
	tail       tail // empty unless the tally is kept for resampling
}

type clipCount struct {
	clip  int32
	count int64
}

// weights says how often each clip counts.
type weights []int32

func (w weights) sum(counts []clipCount) (total int64) {
	for _, c := range counts {
		total += int64(w[c.clip]) * c.count
	}
	return total
}

func appendCount(counts []clipCount, clip int32, count int64) []clipCount {
	if count == 0 {
		return counts
	}
	return append(counts, clipCount{clip, count})
}

// add appends a change unless it is zero. It avoids a branch, which noisy scores would make unpredictable.
func (t *classTally) add(c change) {
	kept := len(t.changes) + int(oneIf(c.tp|c.fp != 0))
	t.changes = append(t.changes, c)
	t.changes = t.changes[:kept]
}

// expire undoes, at a lower score, the changes from an index on.
func (t *classTally) expire(from int, score float64) {
	for _, c := range t.changes[from:] {
		t.add(change{score, c.clip, hits{-c.tp, -c.fp}, c.crossed})
	}
}

// finish orders the changes by falling score and sums those of one clip at one score. Clips must have been counted in order.
func (t *classTally) finish(sorter *radixSorter) {
	sorted, netted := sorter.sorted(t.changes), t.changes
	kept := 0
	for _, c := range sorted {
		at := kept - 1
		for at >= 0 && netted[at].score == c.score && netted[at].clip == c.clip && netted[at].crossed != c.crossed {
			at--
		}
		if at < 0 || netted[at].score != c.score || netted[at].clip != c.clip {
			netted[kept] = c
			kept++
		} else if netted[at].hits = (hits{netted[at].tp + c.tp, netted[at].fp + c.fp}); netted[at].hits == (hits{}) {
			kept--
			netted[at] = netted[kept]
		}
	}
	t.changes = netted[:kept]
}

// merge adds the changes of another finished tally to a finished one.
func (t *classTally) merge(others []change) {
	own := t.changes
	merged := slices.Grow(own, len(others))[:len(own)+len(others)]
	for len(others) > 0 {
		lastOwn, lastOther := len(own)-1, len(others)-1
		if at := lastOwn + len(others); lastOwn >= 0 && own[lastOwn].score < others[lastOther].score {
			merged[at], own = own[lastOwn], own[:lastOwn]
		} else {
			merged[at], others = others[lastOther], others[:lastOther]
		}
	}
	t.changes = merged
}

// point holds the counts when all scores from its own up are detected.
type point struct {
	score, nextScore float64 // the counts hold for thresholds from nextScore up to, but without, score
	tp, fp           int64
	crossRate        float64 // the cross-triggers, each weighted by its class
}

// points walks a finished tally by falling threshold. Without crossWeights it ignores cross-triggers.
func (t *classTally) points(w weights, crossWeights []float64) iter.Seq[point] {
	return func(yield func(point) bool) {
		var p point
		for i := range t.changes {
			c := &t.changes[i]
			weight := int64(w[c.clip])
			if c.crossed == 0 {
				p.tp, p.fp = p.tp+weight*int64(c.tp), p.fp+weight*int64(c.fp)
			} else if crossWeights != nil {
				p.crossRate += float64(weight*int64(c.fp)) * crossWeights[c.crossed-1]
			}
			p.score, p.nextScore = c.score, never
			if i+1 < len(t.changes) {
				p.nextScore = t.changes[i+1].score
			}
			if p.nextScore != p.score && !yield(p) {
				return
			}
		}
	}
}
