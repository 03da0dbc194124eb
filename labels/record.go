package labels

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A record is the cells of one line of a table. It is valid only during the call that it is passed to.
// Its methods keep the first fault that they meet, so a reader can take all its cells without a check after each.
type record struct {
	line  int
	table *table
	cells []string
	fault error
}

func (r *record) failf(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

func (r *record) isSkipped() bool {
	isComment := len(r.cells) == 1 && len(r.table.header) > 1 && (strings.HasPrefix(r.cells[0], "#") || r.cells[0] == "```")
	return isComment || isBlank(r.cells) || slices.EqualFunc(r.cells, r.table.header, func(cell, name string) bool {
		return strings.TrimPrefix(cell, "\ufeff") == name
	})
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *record) cell(at int) string {
	if uint(at) >= uint(len(r.cells)) {
		return ""
	}
	return r.cells[at]
}

func (r *record) text(of role) string { return cleanText(r.cell(r.table.positions[of])) }

func (r *record) file() string {
	name := strings.TrimPrefix(r.text(fileRole), "./")
	switch {
	case name == "":
		r.failf("filename is empty")
	case len(r.cells) == 1 && len(r.table.header) > 1 && strings.ContainsAny(name, "\t,; "):
		r.failf("the row %.60q is not separated by %q as the header is", name, r.table.separator)
	}
	return name
}

// clockTime is minutes and seconds, with or without hours before them, as players and spreadsheets show a time.
var clockTime = regexp.MustCompile(`^(?:(\d{1,3}):([0-5]?\d)|(\d{1,4})):([0-5]\d)(?:[.,](\d+))?$`)

func (r *record) seconds(of role) float64 {
	cell := r.text(of)
	if !strings.Contains(cell, ":") || !clockTime.MatchString(cell) {
		return r.number(of)
	}
	parts := clockTime.FindStringSubmatch(cell)
	whole := 0
	for _, digits := range []string{parts[1], parts[2] + parts[3], parts[4]} {
		n, _ := strconv.Atoi(digits) // absent hours count as 0
		whole = 60*whole + n
	}
	seconds, _ := strconv.ParseFloat(fmt.Sprintf("%d.%s0", whole, parts[5]), 64) // the pattern lets only digits through
	return seconds
}

func (r *record) number(of role) float64 { return r.numberAt(r.table.positions[of]) }

// numberAt lets a table use decimal points or decimal commas, but not both.
func (r *record) numberAt(at int) float64 {
	if r.table.decimalMark == '.' { // the usual case, for millions of scores
		if value, err := strconv.ParseFloat(r.cell(at), 64); err == nil && !math.IsNaN(value) {
			return value
		}
	}
	t, cell := r.table, strings.TrimSpace(r.cell(at))
	digits, mark := cell, byte(0)
	if strings.IndexByte(cell, '.') >= 0 {
		mark = '.'
	} else if strings.IndexByte(cell, ',') >= 0 {
		digits, mark = strings.Replace(cell, ",", ".", 1), ','
	}
	value, err := strconv.ParseFloat(digits, 64)
	switch {
	case r.fault != nil: // a faulty row must not decide the table's decimal mark
	case cell == "":
		r.failf("%s is empty", t.header[at])
	case err != nil || math.IsNaN(value):
		r.failf("%s is %.40q, which is not a plain number such as 1234.5", t.header[at], cell)
	case t.decimalMark == 0:
		t.decimalMark = mark
	case mark != 0 && mark != t.decimalMark:
		r.failf("%s is %q, but earlier numbers have %q as their decimal mark; use one mark and no thousands separator", t.header[at], cell, t.decimalMark)
	}
	return value
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(strings.Trim(cell, "\" \n"), ",", ".", 1), 64)
	return err == nil
}
