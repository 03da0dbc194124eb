package main

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/metrics"
)

// matchClips pairs the names in a table or folder one to one with the truth's, the closest spellings first.
// It returns the truth's name for each, and the names left over.
func matchClips(source string, names []string, truth metrics.Events) (clipOf map[string]string, unlisted []string, err error) {
	slices.Sort(names)
	clips, clipOf := slices.Sorted(maps.Keys(truth)), map[string]string{}
	asItIs := func(name string) string { return name }
	for _, pass := range []struct{ clip, name func(string) string }{
		{asItIs, asItIs}, {withoutExtension, asItIs}, {looseName, looseName}, {looseBase, looseBase},
	} {
		candidates, taken := map[string][]string{}, map[string]string{}
		for _, clip := range clips {
			candidates[pass.clip(clip)] = append(candidates[pass.clip(clip)], clip)
		}
		for _, name := range names {
			for _, clip := range candidates[pass.name(name)] {
				switch {
				case clip != name && !sameFolders(clip, name):
				case clipOf[name] != "":
					return nil, nil, fmt.Errorf("%s: %q may be the truth's %q or %q; write the name in full", source, name, clipOf[name], clip)
				case taken[clip] != "":
					return nil, nil, fmt.Errorf("%s: both %q and %q may be the truth's %q; rename or remove one", source, taken[clip], name, clip)
				default:
					clipOf[name], taken[clip] = clip, name
				}
			}
		}
		clips = slices.DeleteFunc(clips, func(clip string) bool { return taken[clip] != "" })
		names = slices.DeleteFunc(names, func(name string) bool { return clipOf[name] != "" })
		if len(clips) == 0 || len(names) == 0 {
			break
		}
	}
	if len(clipOf) == 0 && len(names) > 0 {
		return nil, nil, fmt.Errorf("%s has none of the truth's clips: it has names like %q, and the truth like %q", source, names[0], clips[0])
	}
	return clipOf, names, nil
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// looseName drops what changes when recordings are converted or move between systems.
func looseName(name string) string {
	if audio.HasExtension(name) {
		name = withoutExtension(name)
	}
	return path.Clean("/" + strings.ToLower(norm.NFC.String(strings.ReplaceAll(name, `\`, "/"))))
}

func looseBase(name string) string { return path.Base(looseName(name)) }

// sameFolders reports whether two names agree on their folders, as far up as both go.
func sameFolders(a, b string) bool {
	a, _ = path.Split(looseName(a))
	b, _ = path.Split(looseName(b))
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

// renamed keeps the entries that have a name in the truth, under that name.
func renamed[V any](byName map[string]V, clipOf map[string]string) map[string]V {
	byClip := make(map[string]V, len(byName))
	for name, value := range byName {
		if clip, ok := clipOf[name]; ok {
			byClip[clip] = value
		}
	}
	return byClip
}
