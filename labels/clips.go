package labels

import (
	"cmp"
	"fmt"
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

func clipRows(t *table) (rows []Row, err error) {
	err = t.each(func(r record) error {
		file, err := r.file()
		if err != nil {
			return err
		}
		var classes []string
		for class := range strings.SplitSeq(r.text(classRole), ",") {
			if class = norm.NFC.String(strings.TrimSpace(class)); class != "" && !slices.Contains(classes, class) {
				classes = append(classes, class)
			}
		}
		if classes == nil {
			classes = []string{""}
		}
		for _, class := range classes {
			rows = append(rows, Row{Line: r.line, File: file, Event: metrics.Event{Label: class}, IsClipLabel: true})
		}
		return nil
	})
	return rows, err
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
func ReadDurations(path string) (map[string]float64, error) {
	t, err := openTable(path, fileColumn, durationColumn)
	if err != nil {
		return nil, err
	}
	durations := map[string]float64{}
	err = t.each(func(r record) error {
		file, err := r.file()
		if err != nil {
			return err
		}
		seconds, err := r.number(durationRole)
		if err != nil {
			return err
		}
		if seconds <= 0 || seconds > metrics.MaxSeconds {
			return fmt.Errorf("duration %g is not above 0 and at most %.0f seconds", seconds, metrics.MaxSeconds)
		}
		if earlier, ok := durations[file]; ok && earlier != seconds {
			return fmt.Errorf("%s lasts %g s here but %g s in an earlier row", file, seconds, earlier)
		}
		durations[file] = seconds
		return nil
	})
	if err != nil {
		return nil, err
	}
	return durations, nil
}
