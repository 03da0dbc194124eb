package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/internal/table"
	"github.com/resct/resct-gpu/metrics"
)

// A part is a folder's recordings joined with their table, before any is decoded.
type part struct {
	Source
	kind     kind
	files    []*file  // sorted by name
	missing  []row    // the first row of each name that has no audio
	unlisted []string // paths of recordings that no row names
}

type file struct {
	name, path     string
	size, modified int64
	labels         []label
}

// A label is an event or, without times, a tag.
type label struct {
	metrics.Event
	line int
}

type row struct {
	name   string
	line   int
	labels []label
}

func readPart(k kind, source Source) (*part, error) {
	p := &part{Source: source, kind: k}
	switch {
	case source == Source{}:
		return p, nil
	case source.Audio == "":
		return nil, fmt.Errorf("the %s part has the table %s but no audio folder", k, source.Table)
	case source.Table == "" && k != unlabeled:
		return nil, fmt.Errorf("the %s part has the audio folder %s but no label table", k, source.Audio)
	case source.Table != "" && k == unlabeled:
		return nil, fmt.Errorf("the %s part takes no table, but has %s", k, source.Table)
	}
	if err := p.listFiles(); err != nil {
		return nil, err
	}
	if p.Table != "" {
		if err := p.joinTable(); err != nil {
			return nil, err
		}
	}
	for _, f := range p.files {
		info, err := os.Stat(f.path)
		if err != nil {
			return nil, fmt.Errorf("cannot read a recording: %w", err)
		}
		f.size, f.modified = info.Size(), info.ModTime().UnixNano()
	}
	return p, nil
}

func (p *part) listFiles() error {
	paths, err := audio.List(p.Audio)
	if err != nil {
		return fmt.Errorf("cannot read the %s audio: %w", p.kind, err)
	}
	for _, path := range paths {
		name, err := filepath.Rel(p.Audio, path)
		if err != nil || name == "." {
			return fmt.Errorf("%s is not a folder, as the %s audio must be", p.Audio, p.kind)
		}
		// macOS stores accents apart from their letters; tables have them composed.
		p.files = append(p.files, &file{name: norm.NFC.String(filepath.ToSlash(name)), path: path})
	}
	if len(p.files) == 0 {
		return fmt.Errorf("%s holds no recordings (WAV, FLAC, Ogg Vorbis or MP3)", p.Audio)
	}
	slices.SortStableFunc(p.files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	return nil
}

// joinTable keeps the files that the table names, and gives them their labels.
func (p *part) joinTable() error {
	readRows := readEventRows
	if p.kind == weak {
		readRows = readTagRows
	}
	rows, err := readRows(p.Table)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fmt.Errorf("%s has no rows", p.Table)
	}
	names, byName := make([]string, len(p.files)), map[string]*file{}
	for i, f := range p.files {
		names[i], byName[f.name] = f.name, f
	}
	index := filename.NewIndex(p.Audio, names)
	listed, absent := map[*file]bool{}, map[string]bool{}
	for _, r := range rows {
		switch matches := index.Find(r.name); {
		case len(matches) > 1:
			return fmt.Errorf("%s: %q could be %s or %s: give its exact path within %s", p.at(r.line), r.name, matches[0], matches[1], p.Audio)
		case len(matches) == 1:
			f := byName[matches[0]]
			listed[f], f.labels = true, append(f.labels, r.labels...)
		case !absent[r.name]:
			absent[r.name] = true
			p.missing = append(p.missing, r)
		}
	}
	if len(listed) == 0 {
		return fmt.Errorf("%s: %q is not in %s, and neither is any other file of this table (the folder has names such as %q)",
			p.at(rows[0].line), rows[0].name, p.Audio, p.files[0].name)
	}
	p.files = slices.DeleteFunc(p.files, func(f *file) bool {
		if !listed[f] {
			p.unlisted = append(p.unlisted, f.path)
		}
		return !listed[f]
	})
	return nil
}

func readEventRows(path string) ([]row, error) {
	read, err := table.ReadEventRows(path)
	rows := make([]row, len(read))
	for i, r := range read {
		rows[i] = row{name: r.File, line: r.Line}
		if r.Label != "" {
			rows[i].labels = []label{{r.Event, r.Line}}
		}
	}
	return rows, err
}

func readTagRows(path string) ([]row, error) {
	read, err := table.ReadClipRows(path)
	rows := make([]row, len(read))
	for i, r := range read {
		rows[i] = row{name: r.File, line: r.Line}
		for _, tag := range r.Labels {
			rows[i].labels = append(rows[i].labels, label{metrics.Event{Label: tag}, r.Line})
		}
	}
	return rows, err
}

func (p *part) at(line int) string { return fmt.Sprintf("%s:%d", p.Table, line) }
