package metrics

import (
	"cmp"
	"slices"
)

// span is a reference or a detection of one class in one clip.
//
// The detections at all thresholds form a tree: as the threshold falls, a detection appears at its score and lasts
// until it merges into its parent. Events from a table are spans without parents. Each metric counts such a
// forest, so one threshold and all thresholds are scored by the same code.
type span struct {
	onset, offset micros
	score         float64
	links
}

// links groups two fields so that span has only four, the most that the compiler keeps in registers.
type links struct {
	parent int32 // later in the same slice, or noParent
	row    int32 // of an event, its place among the clip's events
}

const noParent = -1

func (s span) length() micros { return s.offset - s.onset }

func (s span) overlap(other span) micros {
	return max(0, min(s.offset, other.offset)-max(s.onset, other.onset))
}

// detections are those of one class in one clip, in the form that each metric needs.
type detections struct {
	all      []span // for collars
	separate []span // none overlaps another at any one threshold; by offset
	flat     []span // none overlaps another at all; by offset
}

// detectionsOf takes events that all appear at one score.
func detectionsOf(events []span) detections {
	merged := mergeOverlaps(events)
	return detections{all: events, separate: merged, flat: merged}
}

// mergeOverlaps sorts a copy of the events and joins those that overlap. Events that only touch stay apart.
func mergeOverlaps(events []span) []span { return mergeCloserThan(0, events) }

// mergeTouching joins those too.
func mergeTouching(events []span) []span { return mergeCloserThan(1, events) }

func mergeCloserThan(gap micros, events []span) []span {
	if len(events) < 2 {
		return events
	}
	sorted := slices.Clone(events)
	slices.SortFunc(sorted, func(a, b span) int { return cmp.Or(cmp.Compare(a.onset, b.onset), cmp.Compare(a.offset, b.offset)) })
	merged := sorted[:1]
	for _, e := range sorted[1:] {
		if last := &merged[len(merged)-1]; e.onset < last.offset+gap {
			last.offset, last.row = max(last.offset, e.offset), min(last.row, e.row)
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

// treeBuilder keeps its memory from one track to the next.
type treeBuilder struct {
	tree, frames []span
	open         []openSpan
	orphans      []int32 // finished spans whose parent is still open
}

type openSpan struct {
	onset       micros
	score       float64
	firstOrphan int
}

// build lists the detections of a track at every threshold, in linear time. They are valid until the next call.
func (b *treeBuilder) build(t track) detections {
	tree, frames, orphans := b.tree[:0], b.frames[:0], b.orphans[:0]
	open := append(b.open[:0], openSpan{score: never})
	for i, edge := range t.edges {
		next := openSpan{onset: edge, score: never, firstOrphan: len(orphans)}
		if i < len(t.values) && t.values[i] > never {
			next.score = t.values[i]
			frames = append(frames, span{onset: edge, offset: t.edges[i+1], score: next.score})
		}
		for ; open[len(open)-1].score > next.score; open = open[:len(open)-1] {
			ended, id := open[len(open)-1], int32(len(tree))
			for _, child := range orphans[ended.firstOrphan:] {
				tree[child].parent = id
			}
			tree = append(tree, span{onset: ended.onset, offset: edge, score: ended.score, links: links{parent: noParent}})
			orphans = append(orphans[:ended.firstOrphan], id)
			next.onset, next.firstOrphan = ended.onset, ended.firstOrphan
		}
		if next.score == never {
			orphans = orphans[:0]
		} else if next.score > open[len(open)-1].score {
			open = append(open, next)
		}
	}
	b.tree, b.frames, b.open, b.orphans = tree, frames, open, orphans
	return detections{all: tree, separate: tree, flat: frames}
}

// timeline holds the references of one class in one clip, in order and without overlaps.
type timeline struct {
	class  int32
	spans  []span
	before []micros // before[i] is the total length of spans[:i]
}

func newTimeline(class int32, merged []span) timeline {
	t := timeline{class: class, before: []micros{0}}
	for _, s := range merged {
		if s.length() > 0 {
			t.spans, t.before = append(t.spans, s), append(t.before, t.total()+s.length())
		}
	}
	return t
}

func (t *timeline) total() micros { return t.before[len(t.before)-1] }

// overlapping returns the range of references that d overlaps. Detections come by rising offset, so the search
// resumes from the end of the last range.
func (t *timeline) overlapping(d *span, end int) (first, newEnd int) {
	for end < len(t.spans) && t.spans[end].onset < d.offset {
		end++
	}
	first = end
	for stride := 1; first > 0 && t.spans[first-1].offset > d.onset; {
		if first >= stride && t.spans[first-stride].offset > d.onset {
			first, stride = first-stride, 2*stride
		} else {
			stride = 1
		}
	}
	return first, end
}

// covered is how much of d lies within the references that it overlaps.
func (t *timeline) covered(d *span, first, end int) micros {
	if first == end {
		return 0
	}
	return t.before[end] - t.before[first] - max(0, d.onset-t.spans[first].onset) - max(0, t.spans[end-1].offset-d.offset)
}

// zeroed returns n zeros, in the memory of s if it is large enough.
func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
