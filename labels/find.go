package labels

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/resct/resct-gpu/audio"
)

const (
	separators      = "\t;, " // in order of preference
	maxLeadingLines = 100     // titles, comments and empty lines above the table
)

// rttmHeader names the columns of NIST's RTTM files, which have no header.
var rttmHeader = []string{"", "file", "", "onset", "duration", "", "", "label", "", ""}

// openTable reads a table whose header has usual names for some roles.
func openTable(path string, needed ...role) (*table, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var missing []string
	t := Reader{}.findHeader(path, text)
	for _, r := range needed {
		if t == nil || !t.take(r, t.named(r)...) {
			missing = append(missing, strings.Replace(itemNames[r], "file", "filename", 1))
		}
	}
	switch {
	case t == nil:
		return nil, faultf(path, 0, "found no header row with the columns %s, separated by tabs, commas or semicolons", strings.Join(missing, ", "))
	case missing != nil:
		return nil, t.faultf("the header has no column %s; it has %.40q", strings.Join(missing, " or "), t.header)
	}
	return t, t.checkDistinct()
}

// findTable finds a header by its names or, failing that, the first row by its cells. It returns nil for other text.
func (r Reader) findTable(path string, text []byte) *table {
	if bytes.HasPrefix(text, []byte("SPEAKER ")) && bytes.Contains(firstLine(text), []byte("<NA>")) {
		return r.newTable(path, rttmHeader, ' ', 0, text)
	}
	named := r.findHeader(path, text)
	if named != nil && named.namedRoles() > 1 {
		return named
	}
	// One usual name is little evidence, since a title may be just "Recording" or "Labels".
	if plain := r.findRows(path, text); plain != nil && (named == nil || named.linesAbove != plain.linesAbove || named.separator != plain.separator) {
		return plain
	}
	return named
}

// findHeader takes the first of the lines that name the most roles.
func (r Reader) findHeader(path string, text []byte) (best *table) {
	most := 0
	for line := 1; line <= maxLeadingLines && len(text) > 0 && most < 2; line++ {
		first, rest, _ := bytes.Cut(text, []byte("\n"))
		for _, separator := range separators {
			if separator != '\t' && !bytes.ContainsRune(first, separator) || separator == ' ' && bytes.ContainsAny(first, "\t;,") {
				continue
			}
			cells := splitLine(first, separator)
			if len(cells) == 0 || isTime(cells[0]) || slices.ContainsFunc(cells, isDecimal) || slices.ContainsFunc(cells, audio.HasExtension) {
				continue
			}
			t := r.newTable(path, cells, separator, line, rest)
			if n := t.namedRoles(); n > most && (n == 1 && separator != ' ' || n > 1 && t.fitsBelow()) {
				best, most = t, n
			}
		}
		text = rest
	}
	return best
}

// fitsBelow tells a header from a title or a sentence that happens to hold usual names, such as "Species, file by file".
func (t *table) fitsBelow() bool {
	if t.has(onsetRole) && t.has(offsetRole) && t.separator != ' ' {
		return true
	}
	for line := range bytes.Lines(t.body) {
		if line = bytes.TrimRight(line, "\n"); len(bytes.Trim(line, separators)) == 0 || line[0] == '#' {
			continue
		}
		cells := splitLine(line, t.separator)
		if t.separator == ' ' {
			return len(cells) >= len(t.header) && slices.ContainsFunc(cells, isTime) && !bytes.ContainsAny(line, "\t;")
		}
		return len(cells) != 1 || !bytes.ContainsAny(line, "\t;,")
	}
	return t.separator != ' '
}

// namedRoles counts the roles that the header has a name for, usual or given by hand.
func (t *table) namedRoles() (n int) {
	for r := range roles {
		if t.has(r) {
			n++
		}
	}
	return n
}

func (t *table) has(r role) bool { return t.named(r) != nil || t.byHand(r) != nil }

// findRows finds the first line with times or a recording. The line above it is a header if it has as many cells, all words.
func (r Reader) findRows(path string, text []byte) *table {
	var above [][]byte // the text from each earlier line on
	for rest := text; len(above) < maxLeadingLines && len(rest) > 0; _, rest, _ = bytes.Cut(rest, []byte("\n")) {
		first := firstLine(rest)
		separator, width, most := rune(0), 0, 1
		for _, s := range separators {
			if cells := splitLine(first, s); r.evidence(cells, s) > most {
				separator, width, most = s, len(cells), r.evidence(cells, s)
			}
		}
		if separator == 0 {
			above = append(above, rest)
			continue
		}
		start := len(above)
		for at, earlier := range slices.Backward(above) {
			cells := splitLine(firstLine(earlier), separator)
			words := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
			switch {
			case len(words) > 1 && len(cells) >= width && start == len(above) && !slices.ContainsFunc(cells, isDecimal) && r.evidence(cells, separator) == 0 &&
				(separator != ' ' || len(cells) == width):
				_, body, _ := bytes.Cut(earlier, []byte("\n"))
				return r.newTable(path, cells, separator, at+1, body)
			case len(words) > 1 && separator != ' ' && len(cells) == width && !strings.HasPrefix(words[0], "#"), len(words) == 1 && isFaultyRow(words[0]):
				start, rest = at, earlier // so that it is reported, and not passed over as a title
			}
		}
		return r.newBareTable(path, separator, start, rest)
	}
	return nil
}

func isFaultyRow(line string) bool {
	return unicode.IsDigit(rune(line[0])) && slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return r == '\t' || r == ' ' || r == ';' }), isDecimal)
}

// evidence is above 1 if the cells look like a row of labels.
func (r Reader) evidence(cells []string, separator rune) (n int) {
	for at, cell := range cells {
		switch {
		case at == 0 && isDecimal(cell), at == 0 && isTime(cell) && separator != ' ' && len(cells) > 1 && cells[1] != "":
			n += 2
		case isTime(cell):
			n++
		case len(cells) > 1 && (audio.HasExtension(cell) || at == 0 && separator != ' ' && r.IsRecording != nil && r.IsRecording(cell)):
			n += 2
		case at == 0 && separator == ' ' && (len(cells) != 3 || !isDecimal(cells[1]) || !isDecimal(cells[2])):
			return 0 // a sentence, unlike a class and its two times
		}
	}
	return n
}

func firstLine(text []byte) []byte { line, _, _ := bytes.Cut(text, []byte("\n")); return line }

// splitLine is lenient, since it only serves to recognise a line.
func splitLine(line []byte, separator rune) []string {
	cells := strings.Split(string(line), string(separator))
	if separator == ' ' {
		cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	}
	if bytes.ContainsRune(line, '"') {
		reader := newReader(line, separator)
		reader.LazyQuotes = true
		cells, _ = reader.Read()
	}
	for i := range cells {
		cells[i] = cleanText(cells[i])
	}
	return cells
}

// rowName starts a row from R's write.table, which leaves that column out of the header.
var rowName = regexp.MustCompile(`^"\d+"`)

func (r Reader) newTable(path string, header []string, separator rune, linesAbove int, body []byte) *table {
	t := &table{Reader: r, path: path, separator: separator, linesAbove: linesAbove, body: body}
	if rowName.Match(body) && len(splitLine(firstLine(body), separator)) == len(header)+1 {
		header = append([]string{""}, header...)
	}
	t.setHeader(header)
	return t
}

func (t *table) setHeader(header []string) {
	t.header, t.columns = header, make([]*column, len(header))
	for at, name := range header {
		t.columns[at] = &column{at: at, name: name}
		if !t.isBare {
			t.columns[at].key, t.columns[at].unit = parseName(name)
		}
	}
}

// newBareTable makes a table without a header, as wide as its widest row.
func (r Reader) newBareTable(path string, separator rune, linesAbove int, body []byte) *table {
	if separator == ' ' {
		separator, body = '\t', spacesToTabs(body)
	}
	t := &table{Reader: r, path: path, separator: separator, linesAbove: linesAbove, body: body, isBare: true}
	t.takeQuotesLiterally()
	var header []string
	_ = t.split(func(_ int, cells []string) bool { // faults show when the rows are read
		for cells = withOffset(cells); len(header) < len(cells) && !isBlank(cells[len(header):]); {
			header = append(header, fmt.Sprint("column ", len(header)+1))
		}
		return true
	})
	t.setHeader(header)
	return t
}

// spacesToTabs separates cells by tabs. A label keeps its spaces: it runs from the first word after a time to the end of
// the line, or to a final decimal number.
func spacesToTabs(body []byte) (tabbed []byte) {
	for line := range bytes.Lines(body) {
		fields, inLabel := strings.Fields(string(line)), false
		for i, field := range fields {
			if inLabel && (i < len(fields)-1 || !isDecimal(field)) {
				tabbed = append(tabbed, ' ')
			} else if i > 0 {
				tabbed = append(tabbed, '\t')
			}
			inLabel = inLabel || !isTime(field) && i > 0 && isTime(fields[i-1]) || strings.HasPrefix(fields[0], "#")
			tabbed = append(tabbed, field...)
		}
		tabbed = append(tabbed, '\n')
	}
	return tabbed
}

// withOffset makes a point of a bare row that has one time and at most a text, as Audacity does.
func withOffset(cells []string) []string {
	text := strings.TrimSpace(cellAt(cells, 1))
	if len(cells) > 2 || !isDecimal(cells[0]) || text != "" && strings.ContainsRune("0123456789+-.#", rune(text[0])) {
		return cells
	}
	return []string{cells[0], cells[0], text}
}
