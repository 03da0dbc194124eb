package evaluate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/metrics"
)

// matchClips pairs the names in a table or folder one to one with the truth's clips, trying exact matches before loose
// ones. It returns the truth's name for each, and the names left over.
func matchClips(source string, names []string, truth metrics.Events) (clipOf map[string]string, unlisted []string, err error) {
	slices.Sort(names)
	clips, clipOf := slices.Sorted(maps.Keys(truth)), map[string]string{}
	index, taken := filename.NewIndex("", clips, audio.HasExtension), map[string]string{}
	for rule := range filename.Rules {
		takenBefore := maps.Clone(taken)
		for _, name := range names {
			for _, clip := range index.Match(name, rule) {
				switch {
				case takenBefore[clip] != "":
				case clipOf[name] != "":
					return nil, nil, fmt.Errorf("%s: %q may be the truth's %q or %q; write the name in full", source, name, clipOf[name], clip)
				case taken[clip] != "":
					return nil, nil, fmt.Errorf("%s: both %q and %q may be the truth's %q; rename or remove one", source, taken[clip], name, clip)
				default:
					clipOf[name], taken[clip] = clip, name
				}
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return clipOf[name] != "" })
	}
	if len(clipOf) == 0 && len(names) > 0 {
		return nil, nil, fmt.Errorf("%s has none of the truth's clips: it has names like %q, and the truth like %q", source, names[0], clips[0])
	}
	return clipOf, names, nil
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
