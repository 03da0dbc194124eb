package dataset

import (
	"cmp"
	"math"
	"slices"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/labels"
)

// Some tables can only be understood by a look at their recordings.

// open returns nil for a recording that is missing or unreadable, which is reported elsewhere.
func (j *joiner) open(name, source string) *audio.Reader {
	if matches := j.matches(name, source, true); len(matches) == 1 {
		reader, _ := audio.Open(j.byName[matches[0]].path, 0)
		return reader
	}
	return nil
}

func (j *joiner) rateOf(name, source string) int {
	key := [2]string{name, source}
	if _, ok := j.rates[key]; !ok {
		j.rates[key] = 0
		if reader := j.open(name, source); reader != nil {
			j.rates[key] = reader.Rate()
			reader.Close()
		}
	}
	return j.rates[key]
}

// isWholeClip reports whether a row lasts as long as its recording. It decodes little more than that.
func (j *joiner) isWholeClip(row labels.Row, source string) bool {
	const longestClip, tolerance = 60, 0.1 // seconds
	length := row.Offset - row.Onset
	reader := j.open(row.File, source)
	if reader == nil {
		return false
	}
	defer reader.Close()
	samples, _ := reader.ReadAtMost(int((min(length, longestClip) + 2*tolerance) * float64(reader.Rate())))
	return math.Abs(float64(len(samples))/float64(reader.Rate())-length) <= tolerance
}

// dropSourceTimes makes clip labels of a table whose times say where each clip was cut from a longer recording, as in
// UrbanSound8K and AudioSet. Such rows last as long as their clips, but start later.
func (j *joiner) dropSourceTimes(l *labelFile) {
	const probed = 10
	if !l.HasTimes {
		return
	}
	var late []labels.Row // one for each recording
	first := map[string]labels.Row{}
	for _, row := range l.Rows {
		earlier, ok := first[row.File]
		if row.File == "" || ok && (earlier.Onset != row.Onset || earlier.Offset != row.Offset) {
			return
		}
		if first[row.File] = row; !ok && row.Onset > overhangSeconds {
			late = append(late, row)
		}
	}
	slices.SortStableFunc(late, func(a, b labels.Row) int { return cmp.Compare(b.Onset, a.Onset) })
	whole, others := 0, 0
	for _, row := range late {
		if whole+others == probed {
			break
		} else if j.isWholeClip(row, l.path) {
			whole++
		} else if j.matches(row.File, l.path, true) != nil {
			others++
		}
	}
	if whole <= others {
		return
	}
	j.notef("The times in %s say where each clip was cut from, so its rows are clip labels.", l.path)
	rows := l.Rows
	l.Rows, l.HasTimes = nil, false
	for _, row := range rows {
		for _, class := range labels.SplitClasses(row.Label) {
			row.Onset, row.Offset, row.Label, row.IsClipLabel = 0, 0, class, true
			l.Rows = append(l.Rows, row)
		}
	}
}
