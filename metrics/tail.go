package metrics

import "slices"

// tail is the end of a tally, where false positives are so many that a PSD-ROC seldom reaches it. Most changes lie
// there, so skipping it makes a bootstrap many times as fast. Detections merge as the threshold falls, so the count of
// false positives can drop back into range. Each resample therefore checks that it may skip the tail.
type tail struct {
	length int
	fewest []clipCount // each clip's lowest count of false positives anywhere in the tail
}

// findTail makes the tail as long as it can be with its lowest counts well above a limit.
func (t *classTally) findTail(clips int, limit float64) {
	const margin = 1.25
	count := make([]int64, clips)
	var total int64
	for _, c := range t.changes {
		count[c.clip] += c.falsePositives()
		total += c.falsePositives()
	}
	fewest := slices.Clone(count)
	for i := len(t.changes) - 1; i >= 0 && float64(total) > margin*limit; i-- {
		c := t.changes[i]
		count[c.clip] -= c.falsePositives()
		drop := max(0, fewest[c.clip]-count[c.clip])
		fewest[c.clip], total = fewest[c.clip]-drop, total-drop
		t.tail.length++
	}
	for clip, n := range fewest {
		t.tail.fewest = appendCount(t.tail.fewest, int32(clip), n)
	}
}

func (c change) falsePositives() int64 { return int64(c.fp * oneIf(c.crossed == 0)) }

// head leaves out the tail if no point in it has fewer false positives than the limit.
func (t *classTally) head(w weights, limit float64) *classTally {
	if float64(w.sum(t.tail.fewest)) <= limit {
		return t
	}
	return &classTally{changes: t.changes[:len(t.changes)-t.tail.length]}
}
