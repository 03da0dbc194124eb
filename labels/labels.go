package labels

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// ErrNotLabels is the cause when a text file is in none of the forms that labels take.
var ErrNotLabels = errors.New("this is not an Audacity label track, a Raven selection table, or a table with the columns onset, offset and label")

// Labels are what a label file says.
type Labels struct {
	// Events with no File belong to the recording that the label file is named after.
	Events []EventRow
	Clips  []ClipRow
	// IsList marks a table that only names its Clips, and says nothing of what is heard in them.
	IsList bool

	IsRaven   bool
	Column    string // of a Raven table, that its classes come from
	HasScores bool   // as a detector's Raven table has
	// InSequence marks recordings that were labelled as one, so that an event may run on past the end of its own.
	InSequence bool
}

// ReadLabels reads a label file of any form, which it tells by content. An empty file has no events. With faults in
// some rows, it still returns the others.
func ReadLabels(path string) (l Labels, err error) {
	text, err := readText(path)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return l, err
	}
	if t := findAudacity(path, text); t != nil {
		return readAudacity(t)
	}
	if t, err := findHeader(path, text, ravenBegin, ravenEnd); t != nil {
		if err != nil {
			return l, err
		}
		return readRaven(t)
	}
	t, notEvents := findHeader(path, text, fileColumn, onsetColumn, offsetColumn, labelColumn)
	if notEvents == nil {
		l.Events, err = collect(t, readEventRow)
		return l, err
	}
	if t, _ = findHeader(path, text, fileColumn); t != nil {
		if slices.ContainsFunc(t.Header, namesATime.MatchString) {
			return l, notEvents
		}
		return readClips(t)
	}
	if t, _ = findHeader(path, text, onsetColumn); t == nil {
		return l, Faults{{path, 0, ErrNotLabels}}
	}
	if t, err = findHeader(path, text, onsetColumn, offsetColumn, labelColumn); err == nil {
		l.Events, err = collect(t, func(r Row) (EventRow, error) { return r.markedEvent(r.Text(2)) })
	}
	return l, err
}

// namesATime keeps events with a misnamed column from passing as clip labels.
var namesATime = regexp.MustCompile(`(?i)^(onset|offset|start|begin)`)

func readClips(t *Table) (l Labels, err error) {
	_, hasTags := t.optional(tagsColumn)
	l.IsList = !hasTags
	l.Clips, err = collect(t, readClipRow)
	if _, hasDurations := t.optional(durationColumn); hasDurations && l.IsList {
		_, err = ReadDurations(t.path)
	}
	return l, cmp.Or(t.checkDistinct(), err)
}

// markedEvent reads the first two columns given to Open as an event that may lack a name.
func (r Row) markedEvent(name string) (EventRow, error) {
	row, err := r.event(0, 1, cmp.Or(name, Unnamed))
	row.IsUnnamed = name == ""
	return row, err
}

// findAudacity tells a label track by the two numbers that it starts with, below any title but with no header.
// Audacity separates them by a tab; a spreadsheet may have changed it.
func findAudacity(path string, text []byte) *Table {
	for above := 0; above < maxLeadingLines && len(text) > 0; above++ {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		for _, separator := range "\t;," {
			if cells := strings.SplitN(string(line), string(separator), 3); len(cells) > 1 && isTime(cells[0]) && isTime(cells[1]) {
				return &Table{path: path, linesAbove: above, body: text, separator: separator}
			}
		}
		if title := bytes.Trim(line, "\t;, "); len(title) > 0 && title[0] != '#' && (bytes.ContainsAny(title, "\t;,") || unicode.IsDigit(rune(title[0]))) {
			break
		}
		text = rest
	}
	return nil
}

// failedCell is what a spreadsheet puts in place of a number, such as #VALUE! or ####. It is no comment.
var failedCell = regexp.MustCompile(`^#([A-Z/0]+[!?]|N/A|#{2,})$`)

func isTime(cell string) bool { return isNumber(cell) || failedCell.MatchString(cell) }

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(strings.Trim(cell, "\" \n"), ",", ".", 1), 64)
	return err == nil
}

// readAudacity passes over the line with a backslash and two frequencies that follows a spectral label.
func readAudacity(t *Table) (l Labels, err error) {
	t.Header, t.wanted = []string{"start", "end", "label"}, []int{0, 1, 2}
	t.takeQuotesLiterally()
	l.Events, err = collect(t, func(r Row) (EventRow, error) {
		if r.Text(0) == `\` {
			return EventRow{}, nil
		}
		return r.markedEvent(r.Text(2))
	})
	l.Events = slices.DeleteFunc(l.Events, func(row EventRow) bool { return row.Line == 0 })
	return l, err
}

var wellQuoted = regexp.MustCompile(`^"([^"]|"")*"$`)

// takeQuotesLiterally is for Audacity and Raven, which separate by tabs and never quote. A spreadsheet's quotes stand.
func (t *Table) takeQuotesLiterally() {
	if t.separator != '\t' || !bytes.Contains(t.body, []byte(`"`)) {
		return
	}
	t.body = regexp.MustCompile("[^\t\n]+").ReplaceAllFunc(t.body, func(cell []byte) []byte {
		if !bytes.Contains(cell, []byte(`"`)) || wellQuoted.Match(cell) {
			return cell
		}
		return slices.Concat([]byte(`"`), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`)), []byte(`"`))
	})
}
