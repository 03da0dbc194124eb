package train

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/wording"
)

func identify(set *dataset.Set) dataIdentity {
	return dataIdentity{Fingerprint: set.Fingerprint, Summary: fmt.Sprintf(
		"%s in %d synthetic, %d strong, %d weak and %d unlabelled clips, with %s for validation",
		wording.Count(len(set.Classes), "class"), len(set.Synthetic), len(set.Strong), len(set.Weak), len(set.Unlabeled),
		wording.Count(len(set.Validation.Recordings), "recording"))}
}

// lacksValidation goes by the summary, as that is all that checkpoints keep of it.
func (d dataIdentity) lacksValidation() bool {
	return strings.HasSuffix(d.Summary, " with 0 recordings for validation")
}

// An inventory says what differs once the fingerprint has said that something does, and also notices other audio.
type inventory struct {
	Classes []string `json:"classes"`
	// Recordings has a checksum of each one's clips and labels, by its name and part.
	Recordings map[string]uint32 `json:"recordings"`
	Audio      map[string]uint32 `json:"audio"`
}

func takeInventory(set *dataset.Set) inventory {
	sums := map[string]uint32{}
	add := func(name, part string, facts ...any) {
		key := fmt.Sprintf("%s (%s)", strings.ToValidUTF8(name, "?"), part)
		sums[key] = crc32.Update(sums[key], crc32.IEEETable, fmt.Appendln(nil, facts...))
	}
	for part, clips := range map[string][]dataset.Clip{"synthetic": set.Synthetic, "strong": set.Strong, "weak": set.Weak, "unlabelled": set.Unlabeled} {
		for _, clip := range clips {
			add(clip.Name, part, clip.Start)
			for _, class := range clip.Tags {
				add(clip.Name, part, set.Classes[class])
			}
			for _, e := range clip.Events {
				add(clip.Name, part, set.Classes[e.Class], e.Onset, e.Offset)
			}
		}
	}
	for _, r := range set.Validation.Recordings {
		add(r.Name, "validation", r.Len(), set.Validation.Truth[r.Name])
	}
	return inventory{set.Classes, sums, set.Checksums}
}

func (then inventory) differences(now inventory) (lines []string) {
	list := func(title string, names []string, omit func(string) bool) {
		if names = slices.DeleteFunc(slices.Clone(names), omit); len(names) > 0 {
			lines = append(lines, title+": "+wording.Abridge(names))
		}
	}
	compare := func(things string, before, after []string) {
		in := func(sorted []string) func(string) bool {
			return func(name string) bool {
				_, found := slices.BinarySearch(sorted, name)
				return found
			}
		}
		list("new "+things, after, in(before))
		list("missing "+things, before, in(after))
	}
	names := slices.Sorted(maps.Keys(now.Recordings))
	compare("classes", then.Classes, now.Classes)
	compare("recordings", slices.Sorted(maps.Keys(then.Recordings)), names)
	list("other labels or another length", names, func(name string) bool {
		sum, known := then.Recordings[name]
		return !known || sum == now.Recordings[name]
	})
	return lines
}

// otherAudio lists the recordings that have been replaced, which the fingerprint misses if their size is the same.
func (then inventory) otherAudio(set *dataset.Set) (names []string) {
	for name, sum := range set.Checksums {
		if before, known := then.Audio[name]; known && before != sum {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (f *folder) checkData(saved *checkpoint, set *dataset.Set) error {
	var then inventory
	text, _ := os.ReadFile(f.path(inventoryFile)) // older runs have none
	hasInventory := json.Unmarshal(text, &then) == nil
	var replaced []string
	if hasInventory {
		replaced = then.otherAudio(set)
	}
	now := identify(set)
	if saved.Data.Fingerprint == now.Fingerprint && replaced == nil {
		return nil
	}
	var lines []string
	if saved.Data.Summary != now.Summary {
		lines = append(lines, "it had "+saved.Data.Summary, "now there are "+now.Summary)
	}
	if hasInventory {
		lines = append(lines, then.differences(takeInventory(set))...)
	}
	if replaced != nil {
		lines = append(lines, "other audio: "+wording.Abridge(replaced))
	}
	if lines == nil {
		lines = []string{"the counts are the same, but a recording's size or name, or a label, has changed"}
	}
	return fmt.Errorf("%s holds a run on other data: restore it, or choose another --out\n  %s", f.dir, strings.Join(lines, "\n  "))
}

func (f *folder) keepInventory(set *dataset.Set) error {
	if f.has(inventoryFile) {
		return nil
	}
	return writeJSON(f.path(inventoryFile), takeInventory(set))
}
