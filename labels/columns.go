package labels

import (
	"slices"
	"strings"
	"unicode"
)

// A role is what a column says about its rows.
type role int

const (
	fileRole role = iota
	onsetRole
	offsetRole
	fileOffsetRole // in Raven's tables, the onset within the row's own recording
	classRole
	durationRole
	valueRole
	roles
)

// A column is a role with the names that a header may give it. Messages use the first name.
type column struct {
	role
	names
}

var (
	fileColumn     = column{fileRole, names{"filename", "file", "recording", "audio file", "sound file", "sound files", "file path", "path"}}
	onsetColumn    = column{onsetRole, names{"onset", "onset (s)", "start", "start time", "start (s)", "start time (s)", "start (sec)", "begin", "begin time", "begin time (s)"}}
	offsetColumn   = column{offsetRole, names{"offset", "offset (s)", "end", "end time", "end (s)", "end time (s)", "end (sec)", "stop", "stop time"}}
	classColumn    = column{classRole, names{"event_label", "label", "class", "annotation", "species", "event", "category"}}
	classesColumn  = column{classRole, append(names{"event_labels", "labels"}, classColumn.names...)}
	durationColumn = column{durationRole, names{"duration", "duration (s)"}}
	valueColumn    = column{valueRole, names{"value"}}

	ravenBegin      = column{onsetRole, names{"Begin Time (s)"}}
	ravenEnd        = column{offsetRole, names{"End Time (s)"}}
	ravenFileOffset = column{fileOffsetRole, names{"File Offset (s)"}}
	ravenFile       = column{fileRole, slices.Concat(ravenFileNames, fileColumn.names)}

	ravenFileNames  = names{"Begin Path", "Begin File"}
	ravenClassNames = slices.Concat(classColumn.names, names{"common name", "species code", "call type", "sound type", "type"})
	ravenScoreNames = names{"confidence", "score"}
)

// names are alternatives, in order of preference. Letter case, spaces and punctuation do not count.
type names []string

// find returns the position in the header of the best name that it has, or -1.
func (n names) find(header []string) int {
	for _, name := range n {
		name = fold(name)
		if at := slices.IndexFunc(header, func(cell string) bool { return fold(cell) == name }); at >= 0 {
			return at
		}
	}
	return -1
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.()[]#", r) || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
