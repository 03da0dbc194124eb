package dataset

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

// A joiner attaches rows of labels to the recordings that they name.
type joiner struct {
	*part
	index                *filename.Index
	byName, absentByName map[string]*file
	folders              map[string]bool   // the names of all that hold recordings
	rates                map[[2]string]int // by a name, and the label file that has it
}

func newJoiner(p *part) *joiner {
	j := &joiner{part: p, byName: make(map[string]*file, len(p.files)), absentByName: map[string]*file{},
		folders: map[string]bool{}, rates: map[[2]string]int{}}
	names := make([]string, len(p.files))
	for i, f := range p.files {
		names[i], j.byName[f.name] = f.name, f
		for folder := range strings.SplitSeq(path.Dir(f.name), "/") {
			j.folders[folder] = true
		}
	}
	j.index = filename.NewIndex(p.Audio, names, audio.HasExtension)
	return j
}

// join attaches the rows of one label file. Those that name no recording belong to owner, if it is not empty.
func (j *joiner) join(source string, l labels.File, owner string) {
	eventKind := j.kind
	if eventKind == weak || eventKind == unlabeled {
		eventKind = strong
	}
	found := map[string]*file{}
	fileOf := func(name string, line int) *file {
		if found[name] == nil {
			found[name] = j.find(cmp.Or(name, owner), place{source, line}, name != "" && (l.HasForeignPaths || j.isElsewhere(name)))
		}
		return found[name]
	}
	if owner != "" && (len(l.Rows) == 0 || l.Rows[0].File == "") {
		fileOf("", 0).acceptKind(eventKind)
	}
	hasTimes := map[string]bool{}
	if slices.ContainsFunc(l.Rows, func(row labels.Row) bool { return row.IsClipLabel }) {
		for _, row := range l.Rows {
			hasTimes[row.File] = hasTimes[row.File] || !row.IsClipLabel
		}
	}
	var blanks []blank
	labelled, lastLine := map[*file]bool{}, 0
	for _, row := range l.Rows {
		if row.File == "" && owner == "" {
			j.add(invalid, place{source, row.Line}, "the row names no recording")
			continue
		}
		f, kind, at := fileOf(row.File, row.Line), eventKind, place{source, row.Line}
		if row.IsClipLabel && row.Value == labels.Unknown && hasTimes[row.File] {
			row.Offset = metrics.MaxSeconds
		} else if row.IsClipLabel {
			kind = weak
		}
		switch isEmpty := row.Event == (metrics.Event{}); {
		case l.IsList || !f.acceptKind(kind):
		case isEmpty && row.Value == labels.Present:
			blanks = append(blanks, blank{f, at})
		default:
			labelled[f], lastLine = true, row.Line
			if !isEmpty || row.Value == labels.Unknown {
				f.labels = append(f.labels, label{Event: row.Event, value: row.Value, band: row.Band, place: at, isUnnamed: row.IsUnnamed, mayRunOn: l.InSequence})
			}
		}
	}
	for f := range labelled {
		if f.kind == weak && len(f.labels) == 1 && f.labels[0].Label == "" {
			f.kind, f.labels, f.isBlank = unlabeled, nil, true
		}
	}
	j.settleBlanks(blanks, labelled, lastLine, l.HasTimes)
}

// acceptKind prepares the file for labels of a kind, and reports whether it takes them. Events replace clip labels,
// since they say more.
func (f *file) acceptKind(k kind) bool {
	if f.kind == unlabeled || f.kind == weak && k != weak {
		f.kind, f.labels, f.isBlank = k, nil, false
	}
	return f.kind == k
}

// absolutePath matches a path from a root, a drive or a server.
var absolutePath = regexp.MustCompile(`^([/\\]|[A-Za-z]:[/\\]|\w+://)`)

// uploadHash is what Label Studio puts before the name of a file.
var uploadHash = regexp.MustCompile(`^[0-9a-f]{8}-`)

// matches returns the recordings that a name in a label file or table can mean. A foreign path is from the machine where
// the labels were made, so its leading folders are dropped one by one.
func (j *joiner) matches(name, source string, isForeign bool) (matches []string) {
	for more := true; more && matches == nil; more = more && isForeign {
		if j.Table == "" { // look first in the label file's own folder
			matches = j.index.Near(path.Dir(j.nameOf(source)), name)
		}
		if matches == nil {
			matches = j.index.Find(name)
		}
		if matches == nil && isForeign && uploadHash.MatchString(name) {
			matches = j.index.Find(uploadHash.ReplaceAllString(name, ""))
		}
		_, name, more = strings.Cut(strings.ReplaceAll(name, `\`, "/"), "/")
	}
	return matches
}

// isElsewhere reports whether a name in a plain folder's table is an absolute path that this machine lacks.
func (j *joiner) isElsewhere(name string) bool {
	if j.Table != "" || !absolutePath.MatchString(name) {
		return false
	}
	_, err := os.Stat(name)
	return err != nil
}

// find returns the file that a name means. If it is missing or ambiguous, it returns a placeholder.
func (j *joiner) find(name string, at place, isForeign bool) *file {
	matches := j.matches(name, at.path, isForeign)
	var f *file
	switch {
	case len(matches) > 1:
		j.add(invalid, at, "%q could be %s or %s: give its exact path within %s", name, matches[0], matches[1], j.Audio)
		return &file{kind: unlabeled}
	case len(matches) == 1:
		f = j.byName[matches[0]]
	case j.absentByName[name] == nil:
		j.absentByName[name] = &file{name: name, kind: unlabeled}
		j.absent = append(j.absent, j.absentByName[name])
		fallthrough
	default:
		f = j.absentByName[name]
	}
	if isForeign && f.listed.path == at.path && f.listed.line > 0 {
		j.add(invalid, at, "%q and the recording on line %d both seem to be %s: keep the folders that tell them apart", name, f.listed.line, f.name)
	}
	f.listed = cmp.Or(f.listed, at)
	return f
}
