package labels

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// findAudacity recognises a label track: it has no header, perhaps a title, and then a line that starts with two
// numbers. Audacity separates them by a tab, but a spreadsheet may have changed that.
func findAudacity(path string, text []byte) *table {
	for above := 0; above < maxLeadingLines && len(text) > 0; above++ {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		for _, separator := range "\t;," {
			if cells := strings.SplitN(string(line), string(separator), 3); len(cells) > 1 && isTime(cells[0]) && isTime(cells[1]) {
				t := newTable([]string{"start", "end", "label"}, separator, onsetColumn, offsetColumn, classColumn)
				t.path, t.linesAbove, t.body = path, above, text
				return t
			}
		}
		if title := bytes.Trim(line, "\t;, "); len(title) > 0 && title[0] != '#' && (bytes.ContainsAny(title, "\t;,") || unicode.IsDigit(rune(title[0]))) {
			break
		}
		text = rest
	}
	return nil
}

// spreadsheetError stands in place of a number, such as #VALUE! or ####. It must not be taken for a comment.
var spreadsheetError = regexp.MustCompile(`^#([A-Z/0]+[!?]|N/A|#{2,})$`)

func isTime(cell string) bool { return isNumber(cell) || spreadsheetError.MatchString(cell) }

// readAudacity skips the line with a backslash and two frequencies that follows a spectral label.
func readAudacity(t *table) (File, error) {
	t.takeQuotesLiterally()
	rows, err := collect(t, func(r *record) Row {
		if r.text(onsetRole) == `\` {
			return Row{}
		}
		return r.eventOrUnnamed()
	})
	return File{Rows: slices.DeleteFunc(rows, func(row Row) bool { return row.Line == 0 })}, err
}
