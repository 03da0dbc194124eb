package metrics

import (
	"cmp"
	"slices"
	"sort"
)

// Intersection holds the criteria of Bilen, Ferroni, Tuveri, Azcarreta and Krstulović (ICASSP 2020).
type Intersection struct {
	// DTC is the share of a detection that must lie within references of its class. Any other is a false positive.
	DTC float64 `json:"dtc"`
	// GTC is the share of a reference that such detections must cover for it to be a true positive.
	GTC float64 `json:"gtc"`
	// CTTC is the share of a false positive that must lie within another class for it to be a cross-trigger.
	// At 0 none are counted.
	CTTC float64 `json:"cttc,omitempty"`
}

type intersectionCounter struct {
	Intersection
	childHits []hits  // for each detection, the sum over its children
	crossings []int32 // the same for cross-triggers on one class
	relevant  []bool  // whether it meets the DTC
	// For each reference, how its cover by detections that do not contain it changes.
	partial [][]coverChange
}

type coverChange struct {
	score float64
	cover micros
}

func (*intersectionCounter) references(clip *clipTruth, class int32) int {
	return len(clip.timeline(class).spans)
}

func (n *intersectionCounter) count(out *classTally, clip *clipTruth, class int32, found detections) {
	own, tree := clip.timeline(class), found.separate
	n.childHits, n.relevant = zeroed(n.childHits, len(tree)), zeroed(n.relevant, len(tree))
	for len(n.partial) < len(own.spans) {
		n.partial = append(n.partial, nil)
	}
	var first, end int
	for i := range tree {
		d := &tree[i]
		if d.length() == 0 {
			continue
		}
		var c hits
		if first, end = own.overlapping(d, end); reaches(own.covered(d, first, end), n.DTC, d.length()) {
			c.tp, n.relevant[i] = n.cover(own, tree, d, first, end), true
		} else if d.onset < clip.countedUntil {
			c.fp = 1
		}
		out.add(change{score: d.score, clip: clip.index, hits: hits{tp: c.tp - n.childHits[i].tp, fp: c.fp - n.childHits[i].fp}})
		if d.parent != noParent {
			n.childHits[d.parent].tp += c.tp
			n.childHits[d.parent].fp += c.fp
		}
	}
	for r, reference := range own.spans {
		n.countPartial(out, clip.index, reference, n.partial[r])
		n.partial[r] = n.partial[r][:0]
	}
	n.countCrossTriggers(out, clip, class, tree, n.relevant)
}

// countCrossTriggers skips the detections that meet the DTC, which relevant marks if it is set.
func (n *intersectionCounter) countCrossTriggers(out *classTally, clip *clipTruth, class int32, tree []span, relevant []bool) {
	for i := range clip.timelines {
		if other := &clip.timelines[i]; n.CTTC > 0 && other.class != class {
			n.countCrossings(out, clip.index, other, tree, relevant)
		}
	}
}

func reaches(part micros, share float64, whole micros) bool {
	return part > 0 && part >= whole.times(share)
}

// cover returns how many references d contains, and notes its share of the one at either end. A detection may span
// a whole recording, so the work must not depend on how many references it contains.
func (n *intersectionCounter) cover(own *timeline, tree []span, d *span, first, end int) (contained int32) {
	note := func(r int) {
		overlap := d.overlap(own.spans[r])
		if last := len(n.partial[r]) - 1; last >= 0 && n.partial[r][last].score == d.score {
			n.partial[r][last].cover += overlap // merging changes at one score halves what must be sorted
		} else {
			n.partial[r] = append(n.partial[r], coverChange{d.score, overlap})
		}
		if d.parent != noParent {
			n.partial[r] = append(n.partial[r], coverChange{tree[d.parent].score, -overlap})
		}
	}
	if own.spans[first].onset < d.onset {
		note(first)
		first++
	}
	if first < end && own.spans[end-1].offset > d.offset {
		end--
		note(end)
	}
	return int32(end - first)
}

func (n *intersectionCounter) countPartial(out *classTally, clip int32, reference span, changes []coverChange) {
	slices.SortFunc(changes, func(a, b coverChange) int { return cmp.Compare(b.score, a.score) })
	var cover micros
	var wasHit int32
	for i, c := range changes {
		cover += c.cover
		if i+1 < len(changes) && changes[i+1].score == c.score {
			continue
		}
		hit := oneIf(reaches(cover, n.GTC, reference.length()))
		out.add(change{score: c.score, clip: clip, hits: hits{tp: hit - wasHit}})
		wasHit = hit
	}
}

// countCrossings looks only at detections that end close enough to a reference of the other class to meet the CTTC.
// With many classes in one recording, the work then grows with the labelled time and not with the pairs of classes.
func (n *intersectionCounter) countCrossings(out *classTally, clip int32, other *timeline, tree []span, relevant []bool) {
	endingAfter := func(time float64) int {
		return sort.Search(len(tree), func(i int) bool { return float64(tree[i].offset) > time })
	}
	var reach float64
	var first, end, from, to int
	for _, reference := range other.spans {
		reach = max(reach, float64(reference.onset)) + float64(reference.length()+1)/n.CTTC // shares are rounded
		from, to = max(to, endingAfter(float64(reference.onset))), endingAfter(reach)
		n.crossings = zeroed(n.crossings, to-from)
		for i := from; i < to; i++ {
			d := &tree[i]
			var crosses int32
			if relevant == nil || !relevant[i] {
				first, end = other.overlapping(d, end)
				crosses = oneIf(reaches(other.covered(d, first, end), n.CTTC, d.length()))
			}
			out.add(change{score: d.score, clip: clip, hits: hits{fp: crosses - n.crossings[i-from]}, crossed: other.class + 1})
			if parent := int(d.parent); parent >= to {
				out.add(change{score: tree[parent].score, clip: clip, hits: hits{fp: -crosses}, crossed: other.class + 1})
			} else if parent != noParent {
				n.crossings[parent-from] += crosses
			}
		}
	}
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
