// Package labels reads and writes the delimited text tables of sound event detection: events, clip labels, durations,
// frame scores, and Audacity's and Raven's labels. One reader serves them all, and takes a table as people and
// spreadsheets save it.
package labels

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes    = 4 << 30
	maxLeadingLines = 100 // titles, comments and empty lines above the header
	maxRowErrors    = 1000
)

// Column names a column, then any other names that it goes by. Letter case, spaces and punctuation do not count.
type Column []string

// Table is a table whose header has been found.
type Table struct {
	Header []string

	path        string
	wanted      []int // where the columns given to Open are, then any optional ones, or -1
	linesAbove  int
	body        []byte // below the header
	separator   rune
	decimalMark byte // of the numbers read so far
}

// Open reads a UTF-8 or UTF-16 file separated by tabs, commas or semicolons, up to the first line that has all the columns.
func Open(path string, columns ...Column) (*Table, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return findHeader(path, text, columns...)
}

func findHeader(path string, text []byte, columns ...Column) (*Table, error) {
	var closest header
	for above := 0; above < maxLeadingLines && len(text) > 0; above++ {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		h := readHeader(line, columns)
		if h.found == len(columns) {
			t := &Table{Header: h.cells, path: path, wanted: h.positions, linesAbove: above + 1, body: rest, separator: h.separator}
			return t, t.checkDistinct()
		}
		if h.found > closest.found {
			closest, closest.line = h, above+1
		}
		text = rest
	}
	var missing []string
	for i, column := range columns {
		if closest.found == 0 || closest.positions[i] < 0 {
			missing = append(missing, column[0])
		}
	}
	if closest.found == 0 {
		return nil, faultf(path, 0, "found no header row with the columns %s, separated by tabs, commas or semicolons", strings.Join(missing, ", "))
	}
	return nil, faultf(path, closest.line, "the header has no column %s; it has %.40q", strings.Join(missing, " or "), closest.cells)
}

func readText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, faultf(path, 0, "a table may have at most %d GiB", maxFileBytes>>30)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, Faults{{path, 0, errors.Unwrap(err)}}
	}
	text, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Faults{{path, 0, err}}
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if !isText(text) {
		line := slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !isText(line) })
		return nil, faultf(path, line+1, "this is not UTF-8 text; save the table as TSV or CSV in UTF-8")
	}
	return text, nil
}

func isText(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }

func newReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

// header is one line read as the header.
type header struct {
	line      int
	separator rune
	cells     []string
	positions []int // of the wanted columns, or -1
	found     int
}

// readHeader splits a line at the separator that reveals most of the columns.
func readHeader(line []byte, columns []Column) header {
	var best header
	for _, separator := range "\t,;" {
		cells, err := newReader(line, separator).Read()
		if err != nil {
			continue
		}
		h := header{separator: separator, cells: cells}
		for i := range cells {
			cells[i] = cleanText(cells[i])
		}
		for _, column := range columns {
			at := column.find(cells)
			h.positions = append(h.positions, at)
			if at >= 0 {
				h.found++
			}
		}
		if h.found > best.found {
			best = h
		}
		if best.found == len(columns) {
			break
		}
	}
	return best
}

func (c Column) find(cells []string) int {
	for _, name := range c {
		name = fold(name)
		if at := slices.IndexFunc(cells, func(cell string) bool { return fold(cell) == name }); at >= 0 {
			return at
		}
	}
	return -1
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.()[]()#", r) || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (t *Table) checkDistinct() error {
	for _, at := range t.wanted {
		if at >= 0 && (Column{t.Header[at]}).find(t.Header[at+1:]) >= 0 {
			return faultf(t.path, t.linesAbove, "the header has two columns named %s", t.Header[at])
		}
	}
	return nil
}

// optional adds a column to those given to Open, and returns its number. If it is absent, its cells read as empty.
func (t *Table) optional(c Column) (i int, present bool) {
	at := c.find(t.Header)
	t.wanted = append(t.wanted, at)
	return len(t.wanted) - 1, at >= 0
}

// Each calls read for every row, passing over empty rows, comments and repeats of the header.
// It goes on after a row that fails, and returns the errors together as [Faults].
func (t *Table) Each(read func(Row) error) error {
	var failures Faults
	records := newReader(t.body, t.separator)
	for len(failures) < maxRowErrors {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return failures.orNil()
		}
		if quoting, ok := errors.AsType[*csv.ParseError](err); ok {
			return append(failures, faultf(t.path, t.linesAbove+quoting.StartLine, `stray quotation mark; put the whole cell in quotes and write "" inside it`)...)
		}
		line, _ := records.FieldPos(0)
		row := Row{Line: t.linesAbove + line, table: t, cells: cells}
		switch {
		case row.isFiller():
			continue
		case len(cells) > len(t.Header) && !isBlank(cells[len(t.Header):]):
			err = fmt.Errorf("the row has %d cells but the header has %d; a cell that holds a %q needs quotes", len(cells), len(t.Header), t.separator)
		default:
			err = read(row)
		}
		if err != nil {
			failures = append(failures, Fault{t.path, row.Line, err})
		}
	}
	return append(failures, faultf(t.path, 0, "stopped after %d errors", maxRowErrors)...)
}

// Row is one row of a table. It is valid only during the call that it is passed to.
type Row struct {
	Line int

	table *Table
	cells []string
}

func (r Row) isFiller() bool {
	isComment := len(r.cells) == 1 && len(r.table.Header) > 1 && (strings.HasPrefix(r.cells[0], "#") || r.cells[0] == "```")
	return isComment || isBlank(r.cells) || slices.EqualFunc(r.cells, r.table.Header, func(cell, name string) bool {
		return strings.TrimPrefix(cell, "\ufeff") == name
	})
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *Row) cell(at int) string {
	if uint(at) >= uint(len(r.cells)) {
		return ""
	}
	return r.cells[at]
}

// Text returns the cell of the i-th column given to Open, without surrounding space.
func (r Row) Text(i int) string { return cleanText(r.cell(r.table.wanted[i])) }

// Number returns the cell of the i-th column given to Open. A table may use decimal points or decimal commas, but not both.
func (r Row) Number(i int) (float64, error) { return r.number(r.table.wanted[i]) }

func (r *Row) number(at int) (float64, error) {
	if value, ok := shortDecimal(r.cell(at)); ok && r.table.decimalMark == '.' {
		return value, nil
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
	case cell == "":
		return 0, fmt.Errorf("%s is empty", t.Header[at])
	case err != nil || math.IsNaN(value):
		return 0, fmt.Errorf("%s is %.40q, which is not a plain number such as 1234.5", t.Header[at], cell)
	case t.decimalMark == 0:
		t.decimalMark = mark
	case mark != 0 && mark != t.decimalMark:
		return 0, fmt.Errorf("%s is %q, but earlier numbers have %q as their decimal mark; use one mark and no thousands separator", t.Header[at], cell, t.decimalMark)
	}
	return value, nil
}
