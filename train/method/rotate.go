package method

import "github.com/resct/resct-gpu/dataset"

// rotate copies samples later by so many, and brings those that pass the end back to the start.
func rotate(dst, samples []int16, by int) { copy(dst, samples[copy(dst[by:], samples):]) }

// rotated moves a clip's labels later, and brings what then passes the end of its frames back to the start.
func rotated(clip dataset.Clip, by, end int) dataset.Clip {
	events, marks := clip.Events, clip.Marks
	clip.Events, clip.Marks = nil, nil
	for _, e := range events {
		clip.Events = append(clip.Events, rotatedEvent(e, by, end)...)
	}
	for _, m := range marks {
		for _, e := range rotatedEvent(m.Event, by, end) {
			clip.Marks = append(clip.Marks, dataset.Mark{Event: e, Value: m.Value})
		}
	}
	return clip
}

func rotatedEvent(e dataset.Event, by, end int) (parts []dataset.Event) {
	if e.Onset >= end { // it is on no frame, but still counts for the clip
		return []dataset.Event{e}
	}
	onset, offset := e.Onset+by, min(e.Offset, end)+by
	if onset < end {
		parts = append(parts, dataset.Event{Class: e.Class, Onset: onset, Offset: min(offset, end)})
	}
	if offset > end {
		parts = append(parts, dataset.Event{Class: e.Class, Onset: max(onset-end, 0), Offset: offset - end})
	}
	return parts
}
