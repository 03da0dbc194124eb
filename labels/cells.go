package labels

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/resct/resct-gpu/audio"
)

// A column is one column's name, and what is known of its cells.
type column struct {
	at        int
	name, key string
	unit      unit
	class     string // if the table has a column for each class
	cells
}

// cells counts a column's cells by what they look like.
type cells struct {
	filled, times, decimals int // times are any numbers, and decimals those written with a point, comma or colon
	values, present, absent int // of which a Value can be read
	audio, recordings       int // with an audio extension; known to name a recording, among the first rows
	links, dates            int
	smallest, largest       float64 // counting 0
}

// The majority of its cells decides what a column is, so that a faulty cell is reported and does not change the roles.
func (c cells) isNumbers() bool      { return c.filled > 0 && 2*c.times >= c.filled }
func (c cells) isDecimal() bool      { return c.isNumbers() && c.decimals > 0 }
func (c cells) isWhole() bool        { return c.isNumbers() && c.decimals == 0 }
func (c cells) isMostlyValues() bool { return 2*c.values > c.filled }
func (c cells) isWords() bool {
	return c.filled > 0 && !c.isNumbers() && 2*(c.audio+c.links+c.dates) < c.filled
}
func (c cells) isValues() bool { return c.filled > 0 && c.values == c.filled }
func (c cells) isSoft() bool   { return c.isValues() && c.times > 0 && c.present+c.absent < c.times }

// sampleRows are kept for comparing columns with each other.
const sampleRows = 500

// count looks at every cell, once.
func (t *table) count() {
	if t.isCounted {
		return
	}
	t.isCounted = true
	_ = t.each(func(r *record) { // faults show when the rows are read
		if t.rows++; t.rows <= sampleRows {
			t.sample = append(t.sample, slices.Clone(r.cells))
		}
		for at, cell := range r.cells[:min(len(r.cells), len(t.columns))] {
			if cell = cleanText(cell); !isMissing(cell) {
				c := &t.columns[at].cells
				c.add(cell)
				if t.rows <= sampleRows && t.IsRecording != nil && t.IsRecording(cell) {
					c.recordings++
				}
			}
		}
	})
}

func (c *cells) add(cell string) {
	tally := func(count *int, applies bool) {
		if applies {
			*count++
		}
	}
	number, isNumber := parseTime(cell)
	value, isValue := parseValue(cell)
	c.filled, c.smallest, c.largest = c.filled+1, min(c.smallest, number), max(c.largest, number)
	tally(&c.times, isNumber)
	tally(&c.decimals, isNumber && strings.ContainsAny(cell, ".,:"))
	tally(&c.values, isValue)
	tally(&c.present, isValue && value == Present)
	tally(&c.absent, isValue && value == Absent)
	tally(&c.audio, !isNumber && audio.HasExtension(cell))
	tally(&c.links, !isNumber && strings.Contains(cell, "://"))
	tally(&c.dates, !isNumber && cell[0] <= '9' && date.MatchString(cell))
}

var date = regexp.MustCompile(`^(\d{4}[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]\d{4})`)

// numbers yields two columns' numbers, in the sampled rows that have both.
func (t *table) numbers(a, b *column, use func(row []string, a, b float64)) {
	for _, row := range t.sample {
		x, hasX := parseTime(cellAt(row, a.at))
		if y, hasY := parseTime(cellAt(row, b.at)); hasX && hasY {
			use(row, x, y)
		}
	}
}

// isOrdered reports whether one column never exceeds another, as an onset does not exceed its offset.
func (t *table) isOrdered(a, b *column) bool {
	ordered := true
	t.numbers(a, b, func(_ []string, x, y float64) { ordered = ordered && x <= y })
	return ordered
}

// timeTolerance allows for times that were rounded to milliseconds one by one.
const timeTolerance = 2e-3

// isDifference reports whether one column is the time from a second to a third.
func (t *table) isDifference(length, from, to *column) bool {
	fits := true
	t.numbers(from, to, func(row []string, x, y float64) {
		z, _ := parseTime(cellAt(row, length.at))
		fits = fits && math.Abs(y-x-z) < timeTolerance
	})
	return fits
}

// variesWithin reports whether a column differs among rows that agree in a role, as times do within a recording.
// A counter of the rows does not count.
func (t *table) variesWithin(r role, c *column) bool {
	seen, varies, isCounter, first := map[string]string{}, false, true, 0
	for i, row := range t.sample {
		group, cell := cellAt(row, t.position(r)), cellAt(row, c.at)
		earlier, ok := seen[group]
		seen[group], varies = cell, varies || ok && earlier != cell
		n, err := strconv.Atoi(cell)
		if i == 0 {
			first = n
		}
		isCounter = isCounter && err == nil && n == first+i && first <= 1
	}
	return varies && (!isCounter || c.isValues())
}

// clockTime is minutes and seconds, with or without hours before them, as players and spreadsheets show a time.
var clockTime = regexp.MustCompile(`^(?:(\d{1,3}):([0-5]?\d)|(\d{1,4})):([0-5]\d)(?:[.,](\d+))?$`)

func parseClock(cell string) (seconds float64, ok bool) {
	if !strings.Contains(cell, ":") || !clockTime.MatchString(cell) {
		return 0, false
	}
	parts, whole := clockTime.FindStringSubmatch(cell), 0
	for _, digits := range []string{parts[1], parts[2] + parts[3], parts[4]} {
		n, _ := strconv.Atoi(digits) // absent hours count as 0
		whole = 60*whole + n
	}
	seconds, _ = strconv.ParseFloat(strconv.Itoa(whole)+"."+parts[5]+"0", 64) // the pattern lets only digits through
	return seconds, true
}

// spreadsheetError stands in place of a number, such as #VALUE! or ####. It must not be taken for a comment.
var spreadsheetError = regexp.MustCompile(`^#([A-Z/0]+[!?]|#{2,})$`)

// parseTime tells a cell that is meant as a number or a time from one that holds words.
func parseTime(cell string) (float64, bool) {
	cell = strings.Trim(cell, "\" \n")
	if cell == "" || !strings.ContainsRune("0123456789+-.,#", rune(cell[0])) {
		return 0, false
	}
	if number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil && !strings.ContainsAny(cell, "_xX") {
		return number, true
	}
	seconds, ok := parseClock(cell)
	return seconds, ok || spreadsheetError.MatchString(cell)
}

func isTime(cell string) bool { _, ok := parseTime(cell); return ok }

func isDecimal(cell string) bool { return isTime(cell) && strings.ContainsAny(cell, ".,:") }

// isMissing knows how pandas, R and spreadsheets write an absent value.
func isMissing(cell string) bool {
	return cell == "" || len(cell) <= 4 && slices.Contains([]string{"na", "nan", "n/a", "#n/a", "<na>"}, strings.ToLower(cell))
}

func cellAt(cells []string, at int) string {
	if uint(at) >= uint(len(cells)) {
		return ""
	}
	return cells[at]
}
