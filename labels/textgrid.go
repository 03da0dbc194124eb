package labels

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/metrics"
)

func isTextGrid(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte(`File type = "ooTextFile`)) && bytes.Contains(text[:min(len(text), 200)], []byte(`"TextGrid"`))
}

// praatToken matches a text, a comment or any other word. Praat reads only the texts and the words that are numbers, so
// its long and short forms are one.
var praatToken = regexp.MustCompile(`"(?:[^"]|"")*"|![^\n]*|[^\s"]+`)

// A praatScanner yields a Praat file's values. After its first fault it yields zeros.
type praatScanner struct {
	text     []byte
	line     int
	isFaulty bool
}

func (s *praatScanner) next(wantText bool) (text string, number float64) {
	for !s.isFaulty {
		at := praatToken.FindIndex(s.text)
		if s.isFaulty = at == nil; s.isFaulty {
			break
		}
		token := string(s.text[at[0]:at[1]])
		s.line, s.text = s.line+bytes.Count(s.text[:at[1]], []byte("\n")), s.text[at[1]:]
		number, err := strconv.ParseFloat(token, 64)
		if isText := token[0] == '"'; isText && wantText {
			return strings.ReplaceAll(token[1:len(token)-1], `""`, `"`), 0
		} else if s.isFaulty = isText || err == nil && wantText; err == nil && !wantText {
			return "", number
		}
	}
	return "", 0
}

func (s *praatScanner) word() string    { text, _ := s.next(true); return text }
func (s *praatScanner) number() float64 { _, number := s.next(false); return number }

// readTextGrid adds up the tiers, but for remarks, unless one is named as the column of classes. An interval without
// text is a gap.
func (r Reader) readTextGrid(path string, text []byte) (File, error) {
	s, f := &praatScanner{text: text, line: 1}, File{HasTimes: true}
	var chosen []Row
	_, _, _, _ = s.word(), s.word(), s.number(), s.number()
	for tiers := s.number(); tiers > 0 && !s.isFaulty; tiers-- {
		kind, name, _, _ := s.word(), s.word(), s.number(), s.number()
		var rows []Row
		for items := s.number(); items > 0 && !s.isFaulty; items-- {
			e := metrics.Event{Onset: s.number(), Label: Unnamed}
			if e.Offset = e.Onset; kind == "IntervalTier" {
				e.Offset = s.number()
			}
			if class := norm.NFC.String(strings.TrimSpace(s.word())); !s.isFaulty && (class != "" || kind != "IntervalTier") {
				if err := e.Validate(); err != nil {
					return f, Faults{{path, s.line, err}}
				}
				rows = append(rows, Row{Line: s.line, Event: e}.named(class))
			}
		}
		if r.Columns.Class != "" && fold(name) == fold(r.Columns.Class) {
			f.Columns.Class, chosen = name, append(chosen, rows...)
		} else if !remarks.MatchString(fold(name)) {
			f.Rows = append(f.Rows, rows...)
		}
	}
	if s.isFaulty {
		return File{HasTimes: true}, faultf(path, s.line, "the TextGrid is damaged or cut short")
	}
	if f.Columns.Class != "" {
		f.Rows = chosen
	}
	return f, nil
}

var remarks = regexp.MustCompile(`note|comment|remark`)
