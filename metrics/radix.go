package metrics

import (
	"math"
	"math/bits"
	"slices"
)

// radixSorter is a stable sort by falling score, several times as fast as a comparison sort on millions of changes.
type radixSorter struct {
	bounds []int32 // a stack of bucket boundaries
	out    []change
}

const (
	shortRun   = 16 // sorted by insertion
	maxKeyBits = 11 // in one pass
)

// sorted leaves changes in disorder. Its result is valid until the next call.
func (r *radixSorter) sorted(changes []change) []change {
	r.out = slices.Grow(r.out[:0], len(changes))[:len(changes)]
	r.sort(r.out, changes)
	return r.out
}

func (r *radixSorter) sort(sorted, changes []change) {
	lowest, highest := uint64(math.MaxUint64), uint64(0)
	for i := range changes {
		key := fallingKey(changes[i].score)
		lowest, highest = min(lowest, key), max(highest, key)
	}
	if lowest >= highest {
		copy(sorted, changes)
		return
	}
	shift := max(0, bits.Len64(highest-lowest)-min(maxKeyBits, bits.Len(uint(len(changes)))))
	base, buckets := len(r.bounds), int((highest-lowest)>>shift)+1
	r.bounds = slices.Grow(r.bounds, buckets+1)[:base+buckets+1]
	next := r.bounds[base:]
	clear(next)
	for i := range changes {
		next[(fallingKey(changes[i].score)-lowest)>>shift+1]++
	}
	for i := range buckets {
		next[i+1] += next[i]
	}
	for _, c := range changes {
		at := &next[(fallingKey(c.score)-lowest)>>shift]
		sorted[*at] = c
		*at++
	}
	start := int32(0)
	for _, end := range next[:buckets] {
		if run := sorted[start:end]; len(run) <= shortRun {
			insertionSort(run)
		} else {
			r.sort(run, append(changes[:0], run...))
		}
		start = end
	}
	r.bounds = r.bounds[:base]
}

func insertionSort(changes []change) {
	for i := 1; i < len(changes); i++ {
		c, at := changes[i], i
		for ; at > 0 && changes[at-1].score < c.score; at-- {
			changes[at] = changes[at-1]
		}
		changes[at] = c
	}
}

// fallingKey maps higher scores to lower integers, and both zeros to one.
func fallingKey(score float64) uint64 {
	if score < 0 {
		return math.Float64bits(score)
	}
	return math.MaxInt64 &^ math.Float64bits(score)
}
