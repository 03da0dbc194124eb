// Package filename finds the recordings that a name in a table can mean.
package filename

import (
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// A Rule is one way to match a name with the known ones.
type Rule int

// The rules, strictest first. Range over Rules to try them all.
const (
	exact    Rule = iota
	bare          // the known name without its extension, whatever that is
	loose         // ignoring letter case, surrounding space, an audio extension and the kind of slash
	anyDepth      // as loose, and either name may have more leading folders
	Rules
)

// An Index holds the known names, by their key under each rule.
type Index struct {
	byRule  [Rules]func() map[string][]string // made when first needed, as most tables need only the first
	folder  string
	isAudio func(name string) bool
}

// NewIndex takes paths within a folder. If the folder is given, a path that leads through another one matches nothing.
// isAudio says which names end in an audio extension.
func NewIndex(folder string, known []string, isAudio func(name string) bool) *Index {
	x := &Index{isAudio: isAudio}
	known = slices.Clone(known)
	if folder != "" {
		x.folder = path.Base(x.looseKey(folder)) + "/"
	}
	for r := range Rules {
		x.byRule[r] = sync.OnceValue(func() map[string][]string { return x.group(known, r) })
	}
	return x
}

func (x *Index) group(known []string, r Rule) map[string][]string {
	groups := make(map[string][]string, len(known))
	for _, name := range known {
		add := func(key string) { groups[key] = append(groups[key], name) }
		switch r {
		case exact:
			add(name)
		case bare:
			add(strings.TrimSuffix(name, path.Ext(name)))
		case loose:
			add(x.looseKey(name))
		default:
			for tail := range tails(x.folder + x.looseKey(name)) {
				add(tail)
			}
		}
	}
	return groups
}

// Match returns the known names that match under one rule.
func (x *Index) Match(name string, r Rule) []string {
	if r < loose {
		return x.byRule[r]()[name]
	}
	name = x.looseKey(name)
	matches := slices.Clip(x.byRule[r]()[name])
	if r == anyDepth {
		for tail := range tails(name) {
			if within, ok := strings.CutPrefix(tail, x.folder); ok && tail != name {
				matches = append(matches, x.byRule[loose]()[within]...)
			}
		}
	}
	return matches
}

// Find returns the matches under the strictest rule that has any.
func (x *Index) Find(name string) []string { return x.strictest(tidy(name), Rules) }

// Near returns the matches for a name that is relative to one of the subfolders. It does not search deeper ones.
func (x *Index) Near(folder, name string) []string {
	return x.strictest(path.Join(folder, tidy(name)), anyDepth)
}

func (x *Index) strictest(name string, before Rule) []string {
	for r := range before {
		if matches := x.Match(name, r); matches != nil {
			return matches
		}
	}
	return nil
}

func tidy(name string) string { return path.Clean(norm.NFC.String(strings.ReplaceAll(name, `\`, "/"))) }

// looseKey drops what changes when recordings are converted or move between systems.
func (x *Index) looseKey(name string) string {
	if name = strings.TrimSpace(name); x.isAudio(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(tidy(name), "/")))
}

// tails yields a path, and what is left of it below each of its folders.
func tails(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := true; more && yield(name); {
			_, name, more = strings.Cut(name, "/")
		}
	}
}
