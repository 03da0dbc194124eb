package metrics

import (
	"cmp"
	"slices"
	"sort"
)

// Collar says how far a detection's edges may be from a reference's (Mesaros, Heittola and Virtanen, 2016).
type Collar struct {
	Seconds float64 `json:"seconds"`
	// OffsetShare widens the collar of the offset to this share of the reference's length.
	OffsetShare float64 `json:"offset_share"`
}

// fitting calls found for each of the spans, which are in order of onset, that lies within the collar of the other.
func (c Collar) fitting(spans []span, other *span, spansAreReferences bool, found func(i int)) {
	collar := toMicros(c.Seconds)
	first := sort.Search(len(spans), func(i int) bool { return spans[i].onset >= other.onset-collar })
	for i := first; i < len(spans) && spans[i].onset <= other.onset+collar; i++ {
		reference := other
		if spansAreReferences {
			reference = &spans[i]
		}
		if gap := spans[i].offset - other.offset; max(gap, -gap) <= max(collar, reference.length().times(c.OffsetShare)) {
			found(i)
		}
	}
}

// collarCounter keeps a maximum matching of references and detections while the threshold falls.
type collarCounter struct {
	Collar
	children []int32
	matching matching // its first vertices are the references
	vertexOf []int32  // for each detection; 0 if it fits no reference
	switches []vertexSwitch
}

type vertexSwitch struct {
	score  float64
	vertex int32
	on     int32 // 1 or 0
}

func (*collarCounter) references(clip *clipTruth, class int32) int {
	return len(clip.references[class])
}

func (n *collarCounter) count(out *classTally, clip *clipTruth, class int32, found detections) {
	references, tree := clip.references[class], found.all
	n.children, n.vertexOf, n.switches = zeroed(n.children, len(tree)), zeroed(n.vertexOf, len(tree)), n.switches[:0]
	n.matching.reset(len(references))
	for i := range tree {
		d := &tree[i]
		out.add(change{score: d.score, clip: clip.index, hits: hits{fp: 1 - n.children[i]}})
		if d.parent != noParent {
			n.children[d.parent]++
		}
		if len(references) > 0 {
			n.fitting(references, d, true, func(r int) { n.matching.link(n.vertex(tree, i), int32(r)) })
		}
	}
	slices.SortFunc(n.switches, func(a, b vertexSwitch) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.on, b.on), cmp.Compare(a.vertex, b.vertex))
	})
	var gained int32
	for i, s := range n.switches {
		if s.on == 1 {
			gained += n.matching.enable(s.vertex)
		} else {
			gained -= n.matching.disable(s.vertex)
		}
		if i+1 == len(n.switches) || n.switches[i+1].score != s.score {
			out.add(change{score: s.score, clip: clip.index, hits: hits{tp: gained, fp: -gained}})
			gained = 0
		}
	}
}

// vertex returns the vertex of a detection, making it on first use.
func (n *collarCounter) vertex(tree []span, i int) int32 {
	if n.vertexOf[i] == 0 {
		n.vertexOf[i] = n.matching.add()
		n.switches = append(n.switches, vertexSwitch{tree[i].score, n.vertexOf[i], 1})
		if parent := tree[i].parent; parent != noParent {
			n.switches = append(n.switches, vertexSwitch{tree[parent].score, n.vertexOf[i], 0})
		}
	}
	return n.vertexOf[i]
}

// leftovers gathers the events of a clip that have no partner of their own class.
type leftovers struct{ references, detections []span }

// gather must follow the count of the same class.
func (l *leftovers) gather(n *collarCounter, references, detected []span) {
	for r, reference := range references {
		if !n.matching.isMatched(int32(r)) {
			l.references = append(l.references, reference)
		}
	}
	for i, d := range detected {
		if v := n.vertexOf[i]; v == 0 || !n.matching.isMatched(v) {
			l.detections = append(l.detections, d)
		}
	}
}

// substitutions pairs each leftover reference with the first leftover detection that fits, in the order of their rows.
func (l *leftovers) substitutions(c Collar) (count int64) {
	slices.SortFunc(l.references, func(a, b span) int { return cmp.Compare(a.row, b.row) })
	slices.SortFunc(l.detections, func(a, b span) int { return cmp.Compare(a.onset, b.onset) })
	used := make([]bool, len(l.detections))
	for r := range l.references {
		first := -1
		c.fitting(l.detections, &l.references[r], false, func(i int) {
			if !used[i] && (first < 0 || l.detections[i].row < l.detections[first].row) {
				first = i
			}
		})
		if first >= 0 {
			used[first] = true
			count++
		}
	}
	return count
}
