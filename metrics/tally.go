package metrics

import (
	"iter"
	"math"
	"slices"
)

// change is how one clip's counts change when the threshold falls below a score. Summing changes by falling score
// gives the counts at every threshold (Ebbers, Haeb-Umbach and Serizel, ICASSP 2022); weighting them by clip gives a
// bootstrap sample.
type change struct {
	score   float64
	clip    int32
	tp, fp  int32
	crossed int32 // 0, or 1 + a class; fp then counts cross-triggers on that class
}

// classTally is all that one metric has counted for one class.
type classTally struct {
	changes    []change
	references []clipCount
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

func (t *classTally) add(c change) {
	if c.tp != 0 || c.fp != 0 {
		t.changes = append(t.changes, c)
	}
}

// expire undoes, at a lower score, the changes from an index on.
func (t *classTally) expire(from int, score float64) {
	for _, c := range t.changes[from:] {
		t.add(change{score, c.clip, -c.tp, -c.fp, c.crossed})
	}
}

// finish orders the changes by falling score and nets those of one clip at one score. Clips must have been counted in turn.
func (t *classTally) finish(scratch *[]change) {
	sortByFallingScore(t.changes, scratch)
	netted, group := t.changes[:0], 0
	for _, c := range t.changes {
		if group < len(netted) && (netted[group].score != c.score || netted[group].clip != c.clip) {
			group = len(netted)
		}
		at := group
		for at < len(netted) && netted[at].crossed != c.crossed {
			at++
		}
		if at == len(netted) {
			netted = append(netted, c)
		} else {
			netted[at].tp += c.tp
			netted[at].fp += c.fp
		}
	}
	t.changes = slices.DeleteFunc(netted, func(c change) bool { return c.tp == 0 && c.fp == 0 })
}

// sortByFallingScore is a stable radix sort, several times as fast as a comparison sort on millions of changes.
func sortByFallingScore(changes []change, scratch *[]change) {
	const smallSort = 24
	if len(changes) <= smallSort {
		for i, c := range changes {
			for ; i > 0 && changes[i-1].score < c.score; i-- {
				changes[i] = changes[i-1]
			}
			changes[i] = c
		}
		return
	}
	lowest, highest := uint64(math.MaxUint64), uint64(0)
	for i := range changes {
		key := fallingKey(changes[i].score)
		lowest, highest = min(lowest, key), max(highest, key)
	}
	if lowest == highest {
		return
	}
	const buckets = 2048
	shift := 0
	for (highest-lowest)>>shift >= uint64(min(buckets, len(changes))) {
		shift++
	}
	var next [buckets + 1]int32
	ends := next[:(highest-lowest)>>shift+2]
	for i := range changes {
		ends[(fallingKey(changes[i].score)-lowest)>>shift+1]++
	}
	for i := range len(ends) - 1 {
		ends[i+1] += ends[i]
	}
	*scratch = append((*scratch)[:0], changes...)
	for _, c := range *scratch {
		at := &ends[(fallingKey(c.score)-lowest)>>shift]
		changes[*at] = c
		*at++
	}
	start := int32(0)
	for _, end := range ends[:len(ends)-1] {
		if end-start > 1 {
			sortByFallingScore(changes[start:end], scratch)
		}
		start = end
	}
}

// fallingKey maps higher scores to lower integers.
func fallingKey(score float64) uint64 {
	if score < 0 {
		return math.Float64bits(score)
	}
	return math.MaxInt64 &^ math.Float64bits(score)
}

// point holds the counts when all scores from its own up are detected.
type point struct {
	score, nextScore float64 // the counts hold for thresholds from nextScore up to, but without, score
	tp, fp           int64
	crossRate        float64 // the cross-triggers, each weighted by its class
}

// points walks a finished tally by falling threshold. crossWeights may be nil if there are no cross-triggers.
func (t *classTally) points(w weights, crossWeights []float64) iter.Seq[point] {
	return func(yield func(point) bool) {
		var p point
		for i := range t.changes {
			c := &t.changes[i]
			weight := int64(w[c.clip])
			if c.crossed == 0 {
				p.tp, p.fp = p.tp+weight*int64(c.tp), p.fp+weight*int64(c.fp)
			} else {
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
