package labels

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

// ReadClipRows reads a table with the columns filename and event_labels, the classes joined by commas, and refuses any
// other form. It returns a row for each class of each recording. If some lines are faulty, it returns the others
// along with [Faults].
func ReadClipRows(path string) ([]Row, error) {
	t, err := openTable(path, fileColumn, classesColumn)
	if err != nil {
		return nil, err
	}
	return clipRows(t)
}

func clipRows(t *table) ([]Row, error) {
	byLine, err := collect(t, func(r *record) (rows []Row) {
		row := Row{Line: r.line, File: r.file(), IsClipLabel: true}
		for class := range strings.SplitSeq(r.text(classRole), ",") {
			if row.Label = norm.NFC.String(strings.TrimSpace(class)); row.Label != "" && !slices.Contains(rows, row) {
				rows = append(rows, row)
			}
		}
		if rows == nil {
			return []Row{row} // it only names the recording
		}
		return rows
	})
	return slices.Concat(byLine...), err
}

// readClipsOrList reads a table without times. If it only lists recordings and their durations, those are checked too.
func readClipsOrList(t *table) (f File, err error) {
	f.IsList = !t.locate(classesColumn)
	f.Rows, err = clipRows(t)
	if t.locate(durationColumn) && f.IsList {
		_, err = ReadDurations(t.path)
	}
	return f, cmp.Or(t.checkDistinct(), err)
}

// ReadDurations reads a table with the columns filename and duration, in seconds. A row may be repeated but not contradicted.
// If some rows are faulty, it returns the others along with [Faults].
func ReadDurations(path string) (map[string]float64, error) {
	t, err := openTable(path, fileColumn, durationColumn)
	if err != nil {
		return nil, err
	}
	durations := map[string]float64{}
	err = t.each(func(r *record) {
		file, seconds := r.file(), r.number(durationRole)
		switch earlier, isRepeat := durations[file]; {
		case seconds <= 0 || seconds > metrics.MaxSeconds:
			r.failf("duration %g is not above 0 and at most %.0f seconds", seconds, metrics.MaxSeconds)
		case isRepeat && earlier != seconds:
			r.failf("%s lasts %g s here but %g s in an earlier row", file, seconds, earlier)
		case r.fault == nil:
			durations[file] = seconds
		}
	})
	return durations, err
}
