package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// MaxSeconds is the latest time that an event or a frame may have: over eleven days into a recording.
const MaxSeconds = 1e6

// Event is one occurrence of a class, with its times in seconds from the start of the recording.
type Event struct {
	Onset  float64 `json:"onset"`
	Offset float64 `json:"offset"`
	Label  string  `json:"label"`
}

// Events holds the events of each clip by its name. A clip without events has an empty entry.
type Events map[string][]Event

// Validate reports a missing label or impossible times.
func (e Event) Validate() error {
	switch {
	case e.Label == "":
		return fmt.Errorf("the event from %g to %g s has no label", e.Onset, e.Offset)
	case !isTime(e.Onset):
		return fmt.Errorf("onset %g is not between 0 and %.0f seconds", e.Onset, MaxSeconds)
	case !isTime(e.Offset):
		return fmt.Errorf("offset %g is not between 0 and %.0f seconds", e.Offset, MaxSeconds)
	case e.Offset < e.Onset:
		return fmt.Errorf("offset %g is before onset %g", e.Offset, e.Onset)
	}
	return nil
}

func isTime(seconds float64) bool { return seconds >= 0 && seconds <= MaxSeconds }

// Sort orders events by onset, and those that start together as their labels stand in classes.
func Sort(events []Event, classes []string) {
	slices.SortFunc(events, func(a, b Event) int { return a.Compare(b, classes) })
}

// Compare gives the order of [Sort].
func (e Event) Compare(other Event, classes []string) int {
	if e.Onset != other.Onset {
		return cmp.Compare(e.Onset, other.Onset)
	}
	return slices.Index(classes, e.Label) - slices.Index(classes, other.Label)
}

// ByClass groups events by their labels.
func ByClass(events []Event) map[string][]Event {
	classes := map[string][]Event{}
	for _, e := range events {
		classes[e.Label] = append(classes[e.Label], e)
	}
	return classes
}

// micros is a time in whole microseconds. All comparisons use it, so that 2.2 - 2.0 equals 0.2, which it does not in floats.
type micros int64

const second micros = 1e6

func toMicros(seconds float64) micros { return micros(math.RoundToEven(seconds * float64(second))) }

func (t micros) seconds() float64 { return float64(t) / float64(second) }

func (t micros) times(factor float64) micros { return micros(math.RoundToEven(float64(t) * factor)) }
