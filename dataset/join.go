package dataset

import (
	"cmp"
	"path"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/labels"
)

// A joiner attaches rows of labels to the recordings that they name.
type joiner struct {
	*part
	index                *filename.Index
	byName, absentByName map[string]*file
}

func newJoiner(p *part) *joiner {
	j := &joiner{part: p, byName: make(map[string]*file, len(p.files)), absentByName: map[string]*file{}}
	names := make([]string, len(p.files))
	for i, f := range p.files {
		names[i], j.byName[f.name] = f.name, f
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
			found[name] = j.find(cmp.Or(name, owner), place{source, line}, l.IsRaven && name != "")
		}
		return found[name]
	}
	if owner != "" && (len(l.Rows) == 0 || l.Rows[0].File == "") {
		fileOf("", 0).acceptKind(eventKind)
	}
	for _, row := range l.Rows {
		kind := eventKind
		if row.IsClipLabel {
			kind = weak
		}
		if row.File == "" && owner == "" {
			j.add(invalid, place{source, row.Line}, "the row names no recording")
		} else if f := fileOf(row.File, row.Line); !l.IsList && f.acceptKind(kind) && (row.Label != "" || row.Value == labels.Unknown) {
			f.labels = append(f.labels, label{row.Event, row.Value, place{source, row.Line}, row.IsUnnamed, l.InSequence})
		}
	}
}

// acceptKind prepares the file for labels of a kind, and reports whether it takes them. Events replace clip labels,
// since they say more.
func (f *file) acceptKind(k kind) bool {
	if f.kind == unlabeled || f.kind == weak && k != weak {
		f.kind, f.labels = k, nil
	}
	return f.kind == k
}

// matches returns the recordings that a name in a label file or table can mean.
func (j *joiner) matches(name, source string, fromRaven bool) (matches []string) {
	for more := true; more && matches == nil; more = more && fromRaven {
		if j.Table == "" { // look first in the label file's own folder
			matches = j.index.Near(path.Dir(j.nameOf(source)), name)
		}
		if matches == nil {
			matches = j.index.Find(name)
		}
		// Raven records absolute paths from the machine where the labels were made, so drop leading folders one by one.
		_, name, more = strings.Cut(strings.ReplaceAll(name, `\`, "/"), "/")
	}
	return matches
}

// find returns the file that a name means. If it is missing or ambiguous, it returns a placeholder.
func (j *joiner) find(name string, at place, fromRaven bool) *file {
	matches := j.matches(name, at.path, fromRaven)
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
	if fromRaven && f.listed.path == at.path && f.listed.line > 0 {
		j.add(invalid, at, "%q and the recording on line %d both seem to be %s: keep the folders that tell them apart", name, f.listed.line, f.name)
	}
	f.listed = cmp.Or(f.listed, at)
	return f
}
