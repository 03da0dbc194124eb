// Package filename finds the recordings that a name in a table can mean.
package filename

import (
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/audio"
)

// A Reading is one way to take a name.
type Reading int

// The readings, strictest first. Range over Readings to try them all.
const (
	exact    Reading = iota
	bare             // the known name without its extension, whatever that is
	loose            // letter case, an audio extension and the kind of slash aside
	anyDepth         // likewise, with folders that agree as far up as both names go
	Readings
)

// An Index holds the known names, by what each reading makes of them.
type Index struct {
	byReading [Readings]map[string][]string
	folder    string
}

// NewIndex takes paths within a folder. If the folder is named, a path that leads through another one finds nothing.
func NewIndex(folder string, known []string) *Index {
	x := &Index{}
	if folder != "" {
		x.folder = path.Base(loosely(folder)) + "/"
	}
	for r := range Readings {
		x.byReading[r] = make(map[string][]string, len(known))
	}
	for _, name := range known {
		add := func(r Reading, key string) { x.byReading[r][key] = append(x.byReading[r][key], name) }
		add(exact, name)
		add(bare, strings.TrimSuffix(name, path.Ext(name)))
		key := loosely(name)
		add(loose, key)
		for tail := range tails(x.folder + key) {
			add(anyDepth, tail)
		}
	}
	return x
}

// Read returns the known names that one reading of a name gives.
func (x *Index) Read(name string, r Reading) []string {
	if r < loose {
		return x.byReading[r][name]
	}
	name = loosely(name)
	matches := slices.Clip(x.byReading[r][name])
	if r == anyDepth {
		for tail := range tails(name) {
			if within, ok := strings.CutPrefix(tail, x.folder); ok && tail != name {
				matches = append(matches, x.byReading[loose][within]...)
			}
		}
	}
	return matches
}

// Find returns what the strictest reading that fits gives.
func (x *Index) Find(name string) []string {
	name = tidy(name)
	for r := range Readings {
		if matches := x.Read(name, r); matches != nil {
			return matches
		}
	}
	return nil
}

// Near returns the known names that a name gives when it is read from one of their folders, and no deeper.
func (x *Index) Near(folder, name string) []string {
	name = path.Join(folder, tidy(name))
	for r := range anyDepth {
		if matches := x.Read(name, r); matches != nil {
			return matches
		}
	}
	return nil
}

func tidy(name string) string { return path.Clean(norm.NFC.String(strings.ReplaceAll(name, `\`, "/"))) }

// loosely drops what changes when recordings are converted or move between systems.
func loosely(name string) string {
	if audio.HasExtension(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(strings.TrimPrefix(tidy(name), "/"))
}

// tails yields a path, and what is left of it below each of its folders.
func tails(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := true; more && yield(name); {
			_, name, more = strings.Cut(name, "/")
		}
	}
}
