package evaluate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/filename"
	"github.com/resct/resct-gpu/metrics"
)

// matchClips pairs the names in a table or folder one to one with the truth's clips, trying exact matches before loose
// ones. It returns the entries under the truth's names, and the names left over.
func matchClips[V any](source string, byName map[string]V, truth metrics.Events) (byClip map[string]V, unlisted []string, err error) {
	names, clips := slices.Sorted(maps.Keys(byName)), slices.Sorted(maps.Keys(truth))
	byClip, clipOf := map[string]V{}, map[string]string{}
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
					clipOf[name], taken[clip], byClip[clip] = clip, name, byName[name]
				}
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return clipOf[name] != "" })
	}
	if len(clipOf) == 0 && len(names) > 0 {
		return nil, nil, fmt.Errorf("%s has none of the truth's clips: it has names like %q, and the truth like %q", source, names[0], clips[0])
	}
	return byClip, names, nil
}

// inPathOrder lists the clips by the paths of their files.
func inPathOrder(files map[string]string) []string {
	return slices.SortedFunc(maps.Keys(files), func(a, b string) int { return strings.Compare(files[a], files[b]) })
}
