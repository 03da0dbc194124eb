package dataset

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var labelsInName = regexp.MustCompile(`(?i)^(labels?|annotations?|selections?|selection[ _-]tables|metadata|strong|weak|validation|synthetic)$`)

// MayReadAsLabels reports whether training may take a table at path for labels, if its content does not say otherwise:
// it or its folder is named for labels or for a part, or it is named after a recording beside it.
func MayReadAsLabels(path string, recordings []string) bool {
	path, _ = filepath.Abs(path) // fails only without a working folder, where nothing can be written
	folder, name := filepath.Split(path)
	if !IsTable(name) || strings.Contains(strings.ToLower(name), ".detections.") {
		return false
	}
	if labelsInName.MatchString(strings.TrimSuffix(name, filepath.Ext(name))) || labelsInName.MatchString(filepath.Base(folder)) {
		return true
	}
	place, _ := os.Stat(folder)
	return slices.ContainsFunc(recordings, func(recording string) bool {
		beside, _ := os.Stat(filepath.Dir(recording))
		return strings.HasPrefix(name, strings.TrimSuffix(filepath.Base(recording), filepath.Ext(recording))+".") && os.SameFile(place, beside)
	})
}
