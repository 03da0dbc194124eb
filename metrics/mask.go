package metrics

import (
	"slices"
	"sort"
)

// A mask holds the stretches of a clip in which one class is unknown, in order. It is cut out of the system's output
// before anything is counted, so that no metric sees a detection there.
type mask []maskedStretch

// A detection of an unknown sound seldom ends exactly where the mark does. What lies wholly within a margin beside the
// stretch is therefore removed with it, since it would count as a false positive. A margin never covers a reference.
type maskedStretch struct {
	span
	before, after micros // the outer edges of the margins
}

// newMask takes spans in order and without overlaps.
func newMask(unknown, references []span, margin micros) (m mask) {
	for _, s := range unknown {
		stretch := maskedStretch{s, s.onset - margin, s.offset + margin}
		next := sort.Search(len(references), func(i int) bool { return references[i].onset >= s.offset })
		if next < len(references) {
			stretch.after = min(stretch.after, references[next].onset)
		}
		if next > 0 {
			stretch.before = max(stretch.before, widened(references[next-1]).offset)
		}
		m = append(m, stretch)
	}
	return m
}

// near returns the stretches whose margins overlap s.
func (m mask) near(s span) mask {
	m = m[sort.Search(len(m), func(i int) bool { return m[i].after > s.onset }):]
	return m[:sort.Search(len(m), func(i int) bool { return m[i].before >= s.offset })]
}

// blank removes the scores of frames that lie wholly within the mask, so that no filter spreads them.
func (m mask) blank(t track) track {
	if len(m) == 0 {
		return t
	}
	t.values = slices.Clone(t.values)
	m.erase(t)
	return t
}

func (m mask) erase(t track) {
	for _, s := range m {
		for i := t.frameFrom(s.onset); i < len(t.values) && t.edges[i+1] <= s.offset; i++ {
			t.values[i] = never
		}
	}
}

// cut removes the masked stretches from a track exactly, and what any threshold would leave within their margins.
func (m mask) cut(t track) track {
	if len(m) == 0 {
		return t
	}
	var times []micros
	for _, s := range m {
		times = append(times, s.before, s.onset, s.offset, s.after)
	}
	t = t.splitAt(times)
	m.erase(t)
	score := func(frame int) float64 {
		if frame < 0 || frame >= len(t.values) {
			return never
		}
		return t.values[frame]
	}
	// A score in a margin stays only as high as the scores that connect it with the outside.
	for _, s := range m {
		for i, end := t.frameFrom(s.before), t.frameFrom(s.onset); i < end; i++ {
			t.values[i] = min(t.values[i], score(i-1))
		}
		for i, first := t.frameFrom(s.after)-1, t.frameFrom(s.offset); i >= first; i-- {
			t.values[i] = min(t.values[i], score(i+1))
		}
	}
	return t
}

// cutEvents is cut for the events of a table.
func (m mask) cutEvents(events []span) (kept []span) {
	for _, e := range events {
		near := m.near(widened(e))
		if len(near) == 0 {
			kept = append(kept, e)
			continue
		}
		near.cut(track{[]micros{e.onset, widened(e).offset}, []float64{0}}).eachRun(never, func(onset, offset micros) {
			kept = append(kept, span{onset, min(offset, e.offset), e.score, e.links})
		})
	}
	return kept
}

// frameFrom returns the first frame that starts at or after a time, or the number of frames.
func (t track) frameFrom(time micros) int {
	i, _ := slices.BinarySearch(t.edges[:len(t.values)], time)
	return i
}

// splitAt returns a copy in which frames also start at the given times. It sorts those.
func (t track) splitAt(times []micros) track {
	slices.Sort(times)
	most := len(t.edges) + len(times)
	split := track{append(make([]micros, 0, most), t.edges[0]), make([]float64, 0, most)}
	for i, value := range t.values {
		for ; len(times) > 0 && times[0] < t.edges[i+1]; times = times[1:] {
			if times[0] > split.end() {
				split.edges, split.values = append(split.edges, times[0]), append(split.values, value)
			}
		}
		split.edges, split.values = append(split.edges, t.edges[i+1]), append(split.values, value)
	}
	return split
}

// Detections returns the events that a clip's frame scores give, less those that scoring leaves out as unknown.
func (t Truth) Detections(clip string, s *Scores, o Options) []Event {
	events, references := []Event{}, ByClass(t.References(clip))
	unknown := unknownStretches(t.Labels(clip), s.Classes)
	for c, scores := range s.tracks() {
		var m mask
		if unknown != nil {
			var own []span
			for _, e := range references[s.Classes[c]] {
				own = append(own, span{onset: toMicros(e.Onset), offset: toMicros(e.Offset)})
			}
			m = newMask(unknown[c], mergeOverlaps(own), toMicros(o.Collar.Seconds))
		}
		rule := o.PostProcessing.Rule(s.Classes[c])
		events = rule.appendEvents(events, m.cut(rule.filter(m.blank(scores))), s.Classes[c])
	}
	Sort(events, s.Classes)
	return events
}

// maskClip gives a clip its masks, and takes their time out of the exposure. duration is 0 if it is not known.
func (set *testSet) maskClip(clip *clipTruth, labels []Mark, duration, margin micros) {
	var total micros
	for i, stretches := range unknownStretches(labels, set.classes) {
		stretches = slices.DeleteFunc(stretches, func(s span) bool { return duration > 0 && s.onset >= duration })
		if len(stretches) == 0 {
			continue
		}
		if clip.masks == nil {
			clip.masks = map[int32]mask{}
		}
		class := int32(i)
		clip.masks[class] = newMask(stretches, clip.references[class], margin)
		for _, line := range append([]timeline{newTimeline(wholeAudio, []span{{offset: duration}})}, clip.timelines...) {
			if time := line.overlapWith(stretches); time > 0 {
				set.exposure.masked[class] = append(set.exposure.masked[class], maskedTime{line.class, clipCount{clip.index, int64(time)}})
				total += time * micros(oneIf(line.class == wholeAudio))
			}
		}
	}
	if clip.masks != nil {
		set.coverage.Masked = append(set.coverage.Masked, clip.name)
		set.coverage.UnknownSeconds += total.seconds() / float64(len(set.classes))
		set.coverage.UnknownClips += int(oneIf(total > 0 && total == duration*micros(len(set.classes))))
	}
}

// overlapWith sums the timeline's overlap with spans that are in order and do not overlap.
func (t *timeline) overlapWith(spans []span) (total micros) {
	var first, end int
	for i := range spans {
		first, end = t.overlapping(&spans[i], end)
		total += t.covered(&spans[i], first, end)
	}
	return total
}
