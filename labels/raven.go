package labels

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"sort"

	"github.com/resct/resct-gpu/metrics"
)

var (
	ravenBegin, ravenEnd = Column{"Begin Time (s)"}, Column{"End Time (s)"}
	ravenFile            = append(Column{"Begin Path", "Begin File"}, fileColumn...)
	ravenFileOffset      = Column{"File Offset (s)"}
	// ravenClasses are the usual names of the annotation that is the class, best first.
	ravenClasses = append(slices.Clone(labelColumn), "common name", "species code", "call type", "sound type", "type")
	// ravenOther are Raven's own measurements, most of which have a unit, and annotations that are no class.
	ravenOther = regexp.MustCompile(`(?i)^(selection|view|channel|occupancy|confidence|score|(note|comment|remark)s?)$|` +
		`^(begin|end|pfc)[ _.]|\((s|k?hz|db|u|bits|samples|frames)\b|\brel(\.|ative)$`)
)

// A selection is an event in its own recording, and where that recording starts among those that Raven had open.
type selection struct {
	EventRow
	fileStart float64
}

// readRaven takes a selection once, though it has a row for each view and channel.
func readRaven(t *Table) (l Labels, err error) {
	t.takeQuotesLiterally()
	file, _ := t.optional(ravenFile)
	fileOffset, hasOffsets := t.optional(ravenFileOffset)
	l.IsRaven, l.HasScores = true, Column{"confidence", "score"}.find(t.Header) >= 0
	if l.Column, err = t.annotation(); err != nil {
		return l, err
	}
	t.wanted = append(t.wanted, slices.IndexFunc(t.Header, func(name string) bool { return name == l.Column && name != "" }))
	selections, err := collect(t, func(r Row) (s selection, err error) {
		if r.Text(file) != "" && r.Text(0) == "" && r.Text(1) == "" {
			return selection{EventRow: EventRow{Line: r.Line, File: r.Text(file)}}, nil
		}
		if s.EventRow, err = r.markedEvent(r.Text(len(t.wanted) - 1)); err != nil {
			return s, err
		}
		if s.File = r.Text(file); s.File != "" && hasOffsets {
			err = s.moveTo(r, fileOffset)
		}
		return s, err
	})
	starts, seen := map[string]float64{}, map[EventRow]bool{}
	for _, s := range selections {
		starts[s.File] = s.fileStart
		if len(starts) > 1 && !hasOffsets && ravenFile[:2].find(t.Header) >= 0 {
			return Labels{IsRaven: true}, faultf(t.path, s.Line, "the table covers several recordings, but does not say where in each a selection lies: "+
				"add the measurement File Offset (s) in Raven and save it again")
		}
		key := s.EventRow
		key.Line = 0
		if !seen[key] {
			seen[key], l.Events = true, append(l.Events, s.EventRow)
		}
		l.InSequence = l.InSequence || s.fileStart > 0
	}
	l.Events = append(l.Events, continuations(l.Events, starts)...)
	return l, cmp.Or(t.checkDistinct(), err)
}

// Raven rounds File Offset to four decimals by default, and Begin Time to nine.
const ravenRounding = 1e-3

func (s *selection) moveTo(r Row, fileOffset int) error {
	onset, err := r.seconds(fileOffset)
	if err != nil || math.Abs(s.Onset-onset) < ravenRounding {
		return err
	}
	s.fileStart = s.Onset - onset
	s.Onset, s.Offset = onset, toMicrosecond(s.Offset-s.fileStart)
	return s.Validate()
}

func toMicrosecond(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }

// continuations are the parts of events that run on into later recordings of a sequence.
func continuations(events []EventRow, starts map[string]float64) (more []EventRow) {
	files := slices.SortedFunc(maps.Keys(starts), func(a, b string) int { return cmp.Compare(starts[a], starts[b]) })
	for i := 1; i < len(files); i++ {
		if starts[files[i]]-starts[files[i-1]] < ravenRounding {
			return nil // they were not open in one sequence
		}
	}
	for _, e := range events {
		start := starts[e.File]
		later := files[sort.Search(len(files), func(i int) bool { return starts[files[i]] > start }):]
		for _, file := range later {
			left := toMicrosecond(start + e.Offset - starts[file])
			if left < ravenRounding || start+e.Onset > starts[file] {
				break
			}
			more = append(more, EventRow{e.Line, file, metrics.Event{Offset: left, Label: e.Label}, e.IsUnnamed})
		}
	}
	return more
}

// annotation names the column of classes: one with a usual name, or else the only one that can be. It may be none.
func (t *Table) annotation() (string, error) {
	filled, hasWords := make([]bool, len(t.Header)), make([]bool, len(t.Header))
	_ = t.Each(func(r Row) error { // faults show when the selections are read
		for at := range t.Header {
			if cell := cleanText(r.cell(at)); cell != "" && !hasWords[at] {
				filled[at], hasWords[at] = true, !isNumber(cell)
			}
		}
		return nil
	})
	var candidates, worded []string
	for at, name := range t.Header {
		if filled[at] && name != "" && !slices.Contains(t.wanted, at) && !ravenOther.MatchString(name) {
			candidates = append(candidates, name)
			if hasWords[at] {
				worded = append(worded, name)
			}
		}
	}
	if at := ravenClasses.find(candidates); at >= 0 {
		return candidates[at], nil
	}
	if worded != nil {
		candidates = worded
	}
	if len(candidates) > 1 {
		return "", faultf(t.path, t.linesAbove, "any of the columns %.40q could hold the classes: rename the right one to Label", candidates)
	}
	return cmp.Or(candidates...), nil
}
