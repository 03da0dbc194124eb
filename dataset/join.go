package dataset

import (
	"cmp"
	"path"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/labels"
)

// A joiner hands rows of labels to the files that they name.
type joiner struct {
	*part
	index          *filename.Index
	byName, lacked map[string]*file
}

func newJoiner(p *part) *joiner {
	j := &joiner{part: p, byName: make(map[string]*file, len(p.files)), lacked: map[string]*file{}}
	names := make([]string, len(p.files))
	for i, f := range p.files {
		names[i], j.byName[f.name] = f.name, f
	}
	j.index = filename.NewIndex(p.Audio, names, audio.HasExtension)
	return j
}

// join takes the labels of one file. Rows that name no recording belong to the owner, if there is one.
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
		fileOf("", 0).become(eventKind)
	}
	for _, row := range l.Rows {
		kind := eventKind
		if row.IsClipLabel {
			kind = weak
		}
		if row.File == "" && owner == "" {
			j.add(invalid, place{source, row.Line}, "the row names no recording")
		} else if f := fileOf(row.File, row.Line); !l.IsList && f.become(kind) && row.Label != "" {
			f.labels = append(f.labels, label{row.Event, place{source, row.Line}, row.IsUnnamed, l.InSequence})
		}
	}
}

// become reports whether the file takes labels of a kind. Events say all that tags do, so they replace them.
func (f *file) become(k kind) bool {
	if f.kind == unlabeled || f.kind == weak && k != weak {
		f.kind, f.labels = k, nil
	}
	return f.kind == k
}

// matches returns the recordings that a name in a label file or table can mean.
func (j *joiner) matches(name, source string, fromRaven bool) (matches []string) {
	for more := true; more && matches == nil; more = more && fromRaven {
		if j.Table == "" { // a label file speaks first of its own folder
			matches = j.index.Near(path.Dir(j.nameOf(source)), name)
		}
		if matches == nil {
			matches = j.index.Find(name)
		}
		// Raven records whole paths, on the machine where the labels were made.
		_, name, more = strings.Cut(strings.ReplaceAll(name, `\`, "/"), "/")
	}
	return matches
}

// find returns the file that a name means, or else one that stands for it.
func (j *joiner) find(name string, at place, fromRaven bool) *file {
	matches := j.matches(name, at.path, fromRaven)
	var f *file
	switch {
	case len(matches) > 1:
		j.add(invalid, at, "%q could be %s or %s: give its exact path within %s", name, matches[0], matches[1], j.Audio)
		return &file{kind: unlabeled}
	case len(matches) == 1:
		f = j.byName[matches[0]]
	case j.lacked[name] == nil:
		j.lacked[name] = &file{name: name, kind: unlabeled}
		j.absent = append(j.absent, j.lacked[name])
		fallthrough
	default:
		f = j.lacked[name]
	}
	if fromRaven && f.listed.path == at.path && f.listed.line > 0 {
		j.add(invalid, at, "%q and the recording on line %d both seem to be %s: keep the folders that tell them apart", name, f.listed.line, f.name)
	}
	f.listed = cmp.Or(f.listed, at)
	return f
}
