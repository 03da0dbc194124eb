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

// ravenNonClass matches Raven's own measurements, most of which have a unit, and annotations that are not classes.
var ravenNonClass = regexp.MustCompile(`(?i)^(selection|view|channel|occupancy|confidence|score|(note|comment|remark)s?)$|` +
	`^(begin|end|pfc)[ _.]|\((s|k?hz|db|u|bits|samples|frames)\b|\brel(\.|ative)$`)

// A selection is an event in its own recording, and where that recording starts among those that Raven had open.
type selection struct {
	Row
	fileStart float64
}

// readRaven takes each selection once, though Raven writes a row for each view and channel.
func readRaven(t *table) (f File, err error) {
	t.takeQuotesLiterally()
	t.locate(ravenFile)
	hasOffsets := t.locate(ravenFileOffset)
	f.IsRaven, f.HasScores = true, ravenScoreNames.find(t.header) >= 0
	if f.ClassColumn, err = t.chooseClassColumn(); err != nil {
		return f, err
	}
	if f.ClassColumn != "" {
		t.positions[classRole] = slices.Index(t.header, f.ClassColumn)
	}
	selections, err := collect(t, (*record).selection)
	starts, seen := map[string]float64{}, map[Row]bool{}
	for _, s := range selections {
		starts[s.File] = s.fileStart
		if len(starts) > 1 && !hasOffsets && ravenFileNames.find(t.header) >= 0 {
			return File{IsRaven: true}, faultf(t.path, s.Line, "the table covers several recordings, but does not say where in each a selection lies: "+
				"add the measurement File Offset (s) in Raven and save it again")
		}
		key := s.Row
		key.Line = 0
		if !seen[key] {
			seen[key], f.Rows = true, append(f.Rows, s.Row)
		}
		f.InSequence = f.InSequence || s.fileStart > 0
	}
	f.Rows = append(f.Rows, continuations(f.Rows, starts)...)
	return f, cmp.Or(t.checkDistinct(), err)
}

// Raven rounds File Offset to four decimals by default, and Begin Time to nine.
const ravenRounding = 1e-3

// selection reads a row, and changes times within a sequence to times within the row's own recording.
func (r *record) selection() selection {
	file := r.text(fileRole)
	if file != "" && r.text(onsetRole) == "" && r.text(offsetRole) == "" {
		return selection{Row: Row{Line: r.line, File: file}}
	}
	s := selection{Row: r.eventOrUnnamed()}
	if s.File = file; file == "" || r.table.positions[fileOffsetRole] < 0 {
		return s
	}
	if onset := r.seconds(fileOffsetRole); math.Abs(s.Onset-onset) >= ravenRounding {
		s.fileStart = s.Onset - onset
		s.Onset, s.Offset = onset, toMicrosecond(s.Offset-s.fileStart)
		r.fault = cmp.Or(r.fault, s.Validate())
	}
	return s
}

func toMicrosecond(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }

// continuations are the parts of events that run on into later recordings of a sequence.
func continuations(events []Row, starts map[string]float64) (more []Row) {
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
			more = append(more, Row{Line: e.Line, File: file, Event: metrics.Event{Offset: left, Label: e.Label}, IsUnnamed: e.IsUnnamed})
		}
	}
	return more
}

// chooseClassColumn prefers a column with a usual name, then the only one with words, then the only one that is filled.
// It returns "" if there is none.
func (t *table) chooseClassColumn() (string, error) {
	filled, hasWords := make([]bool, len(t.header)), make([]bool, len(t.header))
	_ = t.each(func(r *record) { // faults show when the selections are read
		for at := range t.header {
			if cell := cleanText(r.cell(at)); cell != "" && !hasWords[at] {
				filled[at], hasWords[at] = true, !isNumber(cell)
			}
		}
	})
	var candidates, worded []string
	for at, name := range t.header {
		if filled[at] && name != "" && !t.hasRole(at) && !ravenNonClass.MatchString(name) {
			candidates = append(candidates, name)
			if hasWords[at] {
				worded = append(worded, name)
			}
		}
	}
	if at := ravenClassNames.find(candidates); at >= 0 {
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
