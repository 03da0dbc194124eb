package labels

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

// ClipRow is one row of a table of clip labels.
type ClipRow struct {
	Line   int
	File   string
	Labels []string // without repeats; none if nothing is heard in the clip
}

var (
	tagsColumn     = append(Column{"event_labels", "labels"}, labelColumn...)
	durationColumn = Column{"duration", "duration (s)"}
)

// ReadClipRows reads a table with the columns filename and event_labels, the labels joined by commas. With faults in
// some rows, it still returns the others.
func ReadClipRows(path string) ([]ClipRow, error) {
	t, err := Open(path, fileColumn, tagsColumn)
	if err != nil {
		return nil, err
	}
	return collect(t, readClipRow)
}

func readClipRow(r Row) (ClipRow, error) {
	file, err := fileName(r)
	row := ClipRow{Line: r.Line, File: file}
	for label := range strings.SplitSeq(r.Text(1), ",") {
		if label = norm.NFC.String(strings.TrimSpace(label)); label != "" && !slices.Contains(row.Labels, label) {
			row.Labels = append(row.Labels, label)
		}
	}
	return row, err
}

// ReadDurations reads a table with the columns filename and duration, in seconds. A row may be repeated but not contradicted.
func ReadDurations(path string) (map[string]float64, error) {
	t, err := Open(path, fileColumn, durationColumn)
	if err != nil {
		return nil, err
	}
	durations := map[string]float64{}
	err = t.Each(func(r Row) error {
		file, err := fileName(r)
		if err != nil {
			return err
		}
		seconds, err := r.Number(1)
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
