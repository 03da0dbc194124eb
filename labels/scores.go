package labels

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

// edgeTolerance allows for frame edges that were computed in float32. It is relative to the time, or to one second.
const edgeTolerance = 1e-6

// ReadScores reads one recording's frame scores: the columns onset and offset, and one column for each class.
func ReadScores(path string) (*metrics.Scores, error) {
	t, err := openTable(path, onsetRole, offsetRole)
	if err != nil {
		return nil, err
	}
	maxRows := bytes.Count(t.body, []byte("\n")) + 1
	s := &metrics.Scores{Edges: make([]float64, 1, maxRows+1)}
	var positions []int
	for at, name := range t.header {
		if name != "" && t.isFree(t.columns[at]) {
			s.Classes, positions = append(s.Classes, norm.NFC.String(name)), append(positions, at)
		}
	}
	if len(positions) == 0 {
		return nil, faultf(path, t.linesAbove, "the header names no class after onset and offset")
	}
	for range positions {
		s.Values = append(s.Values, make([]float64, 0, min(maxRows, len(t.body)/len(positions))))
	}
	err = t.each(func(r *record) {
		appendFrame(s, r)
		for c, at := range positions {
			s.Values[c] = append(s.Values[c], r.numberAt(at))
		}
	})
	if err != nil {
		return nil, err
	}
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func appendFrame(s *metrics.Scores, r *record) {
	last, offset := len(s.Edges)-1, r.number(offsetRole)
	if r.fault != nil {
		return
	}
	s.Edges = append(s.Edges, offset)
	switch onset := r.number(onsetRole); {
	case offset < onset:
		r.failf("offset %g is before onset %g", offset, onset)
	case last == 0:
		s.Edges[0] = onset
	case math.Abs(onset-s.Edges[last]) > edgeTolerance*max(1, s.Edges[last]):
		r.failf("the frame starts at %g s, but the one before it ends at %g s", onset, s.Edges[last])
	}
}

// WriteScores writes one recording's frame scores, separated by tabs, as sed_scores_eval reads them.
func WriteScores(w io.Writer, s *metrics.Scores) error {
	header := []string{"onset", "offset"}
	for _, class := range s.Classes {
		header = append(header, GuardText(class, '\t'))
	}
	return writeFrames(w, header, s)
}

// AppendScores continues what [WriteScores] wrote with the frames that follow.
func AppendScores(w io.Writer, s *metrics.Scores) error { return writeFrames(w, nil, s) }

func writeFrames(w io.Writer, header []string, s *metrics.Scores) error {
	out := csv.NewWriter(w)
	out.Comma = '\t'
	if header != nil {
		_ = out.Write(header) // the buffer keeps an error and returns it from every later call
	}
	row := make([]string, 2+len(s.Classes))
	for frame := range len(s.Edges) - 1 {
		row[0], row[1] = formatSeconds(s.Edges[frame]), formatSeconds(s.Edges[frame+1])
		for c, values := range s.Values {
			row[2+c] = formatScore(values[frame])
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	return out.WriteAll(nil)
}

// HoldsScores reports whether a file is one that [WriteScores] wrote: its rows hold only numbers, and follow each other
// from 0 s without a gap. If a class is named like a column of labels, such as "event", some score must also be a
// fraction. It reads only as far as it must.
func HoldsScores(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	if !lines.Scan() || !strings.HasPrefix(lines.Text(), "onset\toffset\t") {
		return false
	}
	isCertain := !slices.ContainsFunc(strings.Split(lines.Text(), "\t"), func(name string) bool { return meanings[fold(name)].role == classRole })
	for rows, end := 0, 0.0; (rows < 2 || !isCertain) && lines.Scan(); rows++ {
		for at, cell := range strings.Split(lines.Text(), "\t") {
			switch value, err := strconv.ParseFloat(cell, 64); {
			case err != nil || at == 0 && value != end:
				return false
			case at == 1:
				end = value
			case at > 1:
				isCertain = isCertain || value != math.Trunc(value)
			}
		}
	}
	return isCertain
}

// formatScore writes a value that came from a float32 with only the digits that a float32 needs.
func formatScore(score float64) string {
	if float64(float32(score)) == score {
		return strconv.FormatFloat(score, 'g', -1, 32)
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}
