package dataset

import (
	"fmt"
	"math"
	"slices"
)

// A remainder of up to 1/sliverRatio of a clip gets no clip of its own, unless an event starts in it.
const sliverRatio = 50

// A cutter turns recordings into labelled clips.
type cutter struct {
	classes           []string
	rate, clipSamples int
}

// cut lays clips end to end. The last is aligned to the recording's end, as in detection, because
// padding would set the level against which the clip's features are scaled.
func (c cutter) cut(r Recording, labels []label, areTags bool) []Clip {
	events := make([]Event, len(labels))
	for i, l := range labels {
		events[i].Class, _ = slices.BinarySearch(c.classes, l.Label)
		events[i].Onset = min(c.toSamples(l.Onset), r.length-1)
		events[i].Offset = min(max(c.toSamples(l.Offset), events[i].Onset+1), r.length)
	}
	clips := make([]Clip, len(r.segments))
	for i, s := range r.segments {
		clips[i] = Clip{Name: r.Name, Start: i * c.clipSamples, Samples: s.samples[:c.clipSamples:c.clipSamples], Gain: s.gain}
	}
	covered, last := len(clips)*c.clipSamples, r.segments[len(clips)-1]
	remainder := r.length - covered
	if remainder > c.clipSamples/sliverRatio || slices.ContainsFunc(events, func(e Event) bool { return e.Onset >= covered }) {
		clips = append(clips, Clip{Name: r.Name, Start: r.length - c.clipSamples, Samples: last.samples[remainder:], Gain: last.gain})
	}
	if areTags {
		for i := range clips {
			clips[i].Tags = classesOf(events)
		}
		return clips
	}
	for _, e := range events {
		for i := e.Onset / c.clipSamples; i < len(clips) && clips[i].Start < e.Offset; i++ {
			start := clips[i].Start
			clips[i].Events = append(clips[i].Events, Event{e.Class, max(e.Onset-start, 0), min(e.Offset-start, c.clipSamples)})
		}
	}
	for i := range clips {
		clips[i].Tags = classesOf(clips[i].Events)
	}
	return clips
}

func (c cutter) toSamples(seconds float64) int {
	return int(math.RoundToEven(seconds * float64(c.rate)))
}

func classesOf(events []Event) (classes []int) {
	for _, e := range events {
		classes = append(classes, e.Class)
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// settleLongWeak leaves a long recording's tags on its loudest clip alone. A tag holds somewhere in
// the recording; on every clip it would teach that the background is the class. The other clips join
// the unlabelled part, but do not create one, as that would redefine the batch and the epoch.
func (s *Set) settleLongWeak(p *part) {
	var kept, spare []Clip
	long := 0
	for rest := s.Weak; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Start > 0 {
			n++
		}
		clips := rest[:n]
		rest = rest[n:]
		if n == 1 || clips[0].Tags == nil { // "nothing is heard" holds for every clip
			kept = append(kept, clips...)
			continue
		}
		long++
		tagged := loudest(clips)
		for i, clip := range clips {
			if i == tagged {
				kept = append(kept, clip)
			} else {
				clip.Tags = nil
				spare = append(spare, clip)
			}
		}
	}
	if long == 0 {
		return
	}
	fate := "are not used"
	if s.Weak = kept; len(s.Unlabeled) > 0 {
		s.Unlabeled, fate = append(s.Unlabeled, spare...), "count as unlabelled"
	}
	s.Warnings = append(s.Warnings, fmt.Sprintf(
		"%s: %d of the recordings are longer than a clip (first %s): the labels of each go to its loudest clip, and the other %d clips %s",
		p.Table, long, spare[0].Name, len(spare), fate))
}

func loudest(clips []Clip) (index int) {
	most := 0.0
	for i, clip := range clips {
		var squares int64
		for _, sample := range clip.Samples {
			squares += int64(sample) * int64(sample)
		}
		if level := math.Sqrt(float64(squares)) * float64(clip.Gain); level > most {
			index, most = i, level
		}
	}
	return index
}
