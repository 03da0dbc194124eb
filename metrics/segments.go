package metrics

// segmentCounter judges each class in each segment of a fixed length. A clip is one very long segment.
type segmentCounter struct {
	length micros
	mean   bool // a segment has the mean score of its frames, not the highest

	// These hold the last class counted, one value for each segment.
	scores   []float64
	positive []bool
}

func (n *segmentCounter) segments(clip *clipTruth) int {
	return int((clip.end + n.length - 1) / n.length)
}

// touched returns the range of segments that s reaches into.
func (n *segmentCounter) touched(s span, clip *clipTruth) (first, end int) {
	return int(s.onset / n.length), int((min(s.offset, micros(n.segments(clip))*n.length) + n.length - 1) / n.length)
}

func (n *segmentCounter) references(clip *clipTruth, class int32) (count int) {
	n.positive = zeroed(n.positive, n.segments(clip))
	for _, reference := range clip.references[class] {
		count += n.mark(reference, clip)
	}
	return count
}

// mark makes the segments that s touches positive, and counts those that were not.
func (n *segmentCounter) mark(s span, clip *clipTruth) (count int) {
	for i, end := n.touched(s, clip); i < end; i++ {
		count += int(oneIf(!n.positive[i]))
		n.positive[i] = true
	}
	return count
}

// countUnknown counts, by class, the segments that a mask touches and no reference does.
func (n *segmentCounter) countUnknown(set *testSet) [][]clipCount {
	counts := make([][]clipCount, len(set.classes))
	for i := range set.clips {
		clip := &set.clips[i]
		for class, m := range clip.masks {
			n.references(clip, class)
			count := 0
			for _, stretch := range m {
				count += n.mark(stretch.span, clip)
			}
			counts[class] = appendCount(counts[class], clip.index, int64(count))
		}
	}
	return counts
}

func (n *segmentCounter) count(out *classTally, clip *clipTruth, class int32, found detections) {
	n.references(clip, class)
	n.score(found.flat)
	for _, stretch := range clip.masks[class] {
		for i, end := n.touched(stretch.span, clip); i < end; i++ {
			if !n.positive[i] {
				n.scores[i] = never
			}
		}
	}
	var run change
	for i, score := range n.scores {
		if score != run.score {
			out.add(run)
			run = change{score: score}
		}
		run.clip = clip.index
		if score > never {
			run.tp += oneIf(n.positive[i])
			run.fp += oneIf(!n.positive[i])
		}
	}
	out.add(run)
}

func (n *segmentCounter) score(flat []span) {
	n.scores = zeroed(n.scores, len(n.positive))
	for i := range n.scores {
		segment := span{onset: micros(i) * n.length, offset: micros(i+1) * n.length}
		for len(flat) > 0 && flat[0].offset <= segment.onset {
			flat = flat[1:]
		}
		highest, area, scored := never, 0.0, 0.0
		for j := 0; j < len(flat) && flat[j].onset < segment.offset; j++ {
			if flat[j].score > highest {
				highest = flat[j].score
			}
			if n.mean {
				overlap := float64(flat[j].overlap(segment))
				area, scored = area+overlap*flat[j].score, scored+overlap
			}
		}
		n.scores[i] = highest
		if scored > 0 {
			n.scores[i] = area / scored
		}
	}
}

// segmentErrors counts, for each segment of a clip, the classes that were missed and those that were wrongly detected.
type segmentErrors struct{ missed, spurious []int32 }

// gather must follow the count of a class.
func (e *segmentErrors) gather(n *segmentCounter) {
	if e.missed == nil {
		e.missed, e.spurious = make([]int32, len(n.scores)), make([]int32, len(n.scores))
	}
	for i, score := range n.scores {
		e.missed[i] += oneIf(n.positive[i] && score == never)
		e.spurious[i] += oneIf(!n.positive[i] && score > never)
	}
}

func (e *segmentErrors) substitutions() (count int64) {
	for i := range e.missed {
		count += int64(min(e.missed[i], e.spurious[i]))
	}
	return count
}
