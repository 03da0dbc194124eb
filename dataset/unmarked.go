package dataset

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/labels"
)

var partName = regexp.MustCompile(`(?i)^(strong|weak|validation|synthetic)$`)

// MayReadAsLabels reports whether training may take a table at path for labels, if its content does not say otherwise:
// it or its folder is named for labels or for a part, or it is named after a recording beside it.
func MayReadAsLabels(path string, recordings []string) bool {
	path, _ = filepath.Abs(path) // fails only without a working folder, where nothing can be written
	folder, name := filepath.Split(path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	switch {
	case !IsTable(name) || strings.Contains(strings.ToLower(name), ".detections."):
		return false
	case labels.IsDetectorName(stem):
	case labelsName.MatchString(stem), siteOf(filepath.Base(folder)) != elsewhere, partName.MatchString(stem), partName.MatchString(filepath.Base(folder)):
		return true
	}
	place, _ := os.Stat(folder)
	return slices.ContainsFunc(recordings, func(recording string) bool {
		suffix, ok := strings.CutPrefix(name, strings.TrimSuffix(filepath.Base(recording), filepath.Ext(recording)))
		if !ok || strings.IndexAny(suffix, " ._-") != 0 || labels.IsDetectorName(suffix) {
			return false
		}
		beside, _ := os.Stat(filepath.Dir(recording))
		return os.SameFile(place, beside)
	})
}
