package labels

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes    = 4 << 30
	maxLeadingLines = 100 // titles, comments and empty lines above the header
	maxRowErrors    = 1000
)

// A table is delimited text whose header has been found.
type table struct {
	path        string
	header      []string
	positions   [roles]int // of each role's column, or -1
	linesAbove  int        // how many lines of the file come before the body
	body        []byte
	separator   rune
	decimalMark byte // of the numbers read so far
}

func newTable(header []string, separator rune, columns ...column) *table {
	t := &table{header: header, separator: separator}
	for role := range roles {
		t.positions[role] = -1
	}
	for _, c := range columns {
		t.locate(c)
	}
	return t
}

// locate looks for a column in the header. If it is absent, its cells read as empty.
func (t *table) locate(c column) (present bool) {
	t.positions[c.role] = c.find(t.header)
	return t.positions[c.role] >= 0
}

func (t *table) hasRole(position int) bool { return slices.Contains(t.positions[:], position) }

// openTable reads a UTF-8 or UTF-16 file separated by tabs, commas or semicolons. Its header is the first line that has
// all the columns.
func openTable(path string, columns ...column) (*table, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return findHeader(path, text, columns...)
}

// findHeader returns both the table and an error if the header names a column twice.
func findHeader(path string, text []byte, columns ...column) (*table, error) {
	closest := newTable(nil, 0)
	for line := 1; line <= maxLeadingLines && len(text) > 0; line++ {
		first, rest, _ := bytes.Cut(text, []byte("\n"))
		for _, separator := range "\t,;" {
			cells, err := newReader(first, separator).Read()
			if err != nil {
				continue
			}
			for i := range cells {
				cells[i] = cleanText(cells[i])
			}
			t := newTable(cells, separator, columns...)
			t.path, t.linesAbove, t.body = path, line, rest
			if missing := len(t.missing(columns)); missing == 0 {
				return t, t.checkDistinct()
			} else if missing < len(closest.missing(columns)) {
				closest = t
			}
		}
		text = rest
	}
	missing := closest.missing(columns)
	if closest.header == nil {
		return nil, faultf(path, 0, "found no header row with the columns %s, separated by tabs, commas or semicolons", strings.Join(missing, ", "))
	}
	return nil, faultf(path, closest.linesAbove, "the header has no column %s; it has %.40q", strings.Join(missing, " or "), closest.header)
}

func (t *table) missing(columns []column) (missing []string) {
	for _, c := range columns {
		if t.positions[c.role] < 0 {
			missing = append(missing, c.names[0])
		}
	}
	return missing
}

func readText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, faultf(path, 0, "a table may have at most %d GiB", maxFileBytes>>30)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, Faults{{path, 0, errors.Unwrap(err)}}
	}
	if len(text) > 0 && text[0] >= utf8.RuneSelf { // only then can it start with a byte order mark
		if text, _, err = transform.Bytes(textunicode.BOMOverride(transform.Nop), text); err != nil {
			return nil, Faults{{path, 0, err}}
		}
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

func (t *table) checkDistinct() error {
	for _, at := range t.positions {
		if at >= 0 && (names{t.header[at]}).find(t.header[at+1:]) >= 0 {
			return faultf(t.path, t.linesAbove, "the header has two columns named %s", t.header[at])
		}
	}
	return nil
}

var wellQuoted = regexp.MustCompile(`^"([^"]|"")*"$`)

// takeQuotesLiterally is for Audacity and Raven, which separate by tabs and never quote, so that a quotation mark is
// part of the text. A cell that a spreadsheet has quoted correctly is left as it is.
func (t *table) takeQuotesLiterally() {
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

// split passes the cells of each row to use, with its line in the body, until that returns false.
func (t *table) split(use func(line int, cells []string) bool) Faults {
	if t.separator == '\t' && !bytes.Contains(t.body, []byte(`"`)) { // as score files are; the CSV reader is slower
		line, cells := 0, []string{}
		for text := range bytes.Lines(t.body) {
			line, cells = line+1, slices.AppendSeq(cells[:0], strings.SplitSeq(strings.TrimSuffix(string(text), "\n"), "\t"))
			if !use(line, cells) {
				break
			}
		}
		return nil
	}
	for rows := newReader(t.body, t.separator); ; {
		cells, err := rows.Read()
		if quoting, ok := errors.AsType[*csv.ParseError](err); ok {
			return faultf(t.path, t.linesAbove+quoting.StartLine, `stray quotation mark; put the whole cell in quotes and write "" inside it`)
		} else if err != nil { // the end of the text
			return nil
		}
		if line, _ := rows.FieldPos(0); !use(line, cells) {
			return nil
		}
	}
}

// each calls read for every row, skipping empty rows, comments and repeats of the header.
// It goes on after a row that fails, and returns the errors together as [Faults].
func (t *table) each(read func(*record)) error {
	var faults Faults
	r := &record{table: t}
	quoting := t.split(func(line int, cells []string) bool {
		r.line, r.cells, r.fault = t.linesAbove+line, cells, nil
		switch {
		case r.isSkipped():
		case len(cells) > len(t.header) && !isBlank(cells[len(t.header):]):
			r.failf("the row has %d cells but the header has %d; a cell that holds a %q needs quotes", len(cells), len(t.header), t.separator)
		default:
			read(r)
		}
		if r.fault != nil {
			faults = append(faults, Fault{t.path, r.line, r.fault})
		}
		return len(faults) < maxRowErrors
	})
	if len(faults) == maxRowErrors {
		faults = append(faults, faultf(t.path, 0, "stopped after %d errors", maxRowErrors)...)
	}
	if faults = append(faults, quoting...); faults != nil {
		return faults
	}
	return nil
}

// collect returns the rows that can be read, and the faults of the others.
func collect[T any](t *table, read func(*record) T) (rows []T, err error) {
	err = t.each(func(r *record) {
		if row := read(r); r.fault == nil {
			rows = append(rows, row)
		}
	})
	return rows, err
}
