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
	maxFileBytes = 4 << 30
	maxRowErrors = 1000
)

// A table is delimited text whose start has been found, and the File that is read from it.
type table struct {
	Reader
	File
	path        string
	header      []string
	isBare      bool // it has no header, so its columns are named by their numbers
	linesAbove  int  // how many lines of the file come before the body
	body        []byte
	separator   rune
	decimalMark byte // of the numbers read so far

	columns    []*column
	roles      [roles]*column
	classes    []*column // if each class has a column
	secondary  []*column // with more clip labels, as BirdCLEF lists the birds in the background
	hasLists   bool      // its rows are segments of one length, each of which may list several classes
	hasRegions bool      // the column of classes holds events in JSON

	isCounted bool
	rows      int
	sample    [][]string // the first rows
	quoted    map[string]bool
}

// position returns the place of a role's column, or -1.
func (t *table) position(r role) int {
	if t.roles[r] == nil {
		return -1
	}
	return t.roles[r].at
}

// faultf is a fault of the table as a whole, placed at its header.
func (t *table) faultf(format string, args ...any) error {
	if t.isBare {
		return faultf(t.path, 0, format, args...)
	}
	return faultf(t.path, t.linesAbove, format, args...)
}

var spacedInQuotes = regexp.MustCompile(`"( [^"\n]*|[^"\n]* )"`)

// isQuoted reports whether the spaces around a cell are meant, since the table has it in quotes.
func (t *table) isQuoted(cell string) bool {
	if t.quoted == nil {
		t.quoted = map[string]bool{}
		for _, match := range spacedInQuotes.FindAllSubmatch(t.body, -1) {
			t.quoted[string(match[1])] = true
		}
	}
	return t.quoted[cell]
}

var errNotUTF8 = errors.New(`this is not UTF-8 text. Save it again with the encoding UTF-8 (in Excel, as "CSV UTF-8"), ` +
	"or convert a file from Windows with: iconv -f WINDOWS-1252 -t UTF-8")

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
		return nil, faultf(path, line+1, "%w", errNotUTF8)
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
		if t.isBare {
			cells = withOffset(cells)
		}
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
		faults = append(faults, faultf(t.path, 0, "stopped after %d faulty rows", maxRowErrors)...)
	}
	if faults = append(faults, quoting...); faults != nil {
		return faults.Merged()
	}
	return nil
}
