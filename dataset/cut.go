package dataset

import (
	"math"
	"slices"
)

// A remainder of up to 1/remainderRatio of a clip gets no clip of its own, unless an event starts in it.
const remainderRatio = 50

// A cutter turns recordings into labelled clips.
type cutter struct {
	classes           []string
	rate, clipSamples int
}

// cut lays clips end to end. The last is aligned to the recording's end, as in detection, because
// the papers scale a clip's features by their minimum and maximum, and padding would change the minimum.
func (c cutter) cut(r Recording, labels []label, areClipLabels bool) []Clip {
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
	if remainder > c.clipSamples/remainderRatio || slices.ContainsFunc(events, func(e Event) bool { return e.Onset >= covered }) {
		clips = append(clips, Clip{Name: r.Name, Start: r.length - c.clipSamples, Samples: last.samples[remainder:], Gain: last.gain})
	}
	if areClipLabels {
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
