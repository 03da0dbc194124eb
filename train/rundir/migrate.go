package rundir

import (
	"maps"
	"strconv"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/train/config"
)

// migrate fills in what a checkpoint of the given format did not store.
func (c *Checkpoint) migrate(version string) {
	settings := unstatedSettings().Identity()
	maps.Copy(settings, c.Settings)
	c.Settings = settings

	switch version { // each format also needs the migrations of the later ones
	case "1":
		// It may lack the run's length, which stays unknown if that was given in epochs. It has no last record, and
		// needs none, since the metrics were always written first.
		if c.Steps == 0 {
			c.Steps, _ = strconv.Atoi(c.Settings["steps"])
		}
		fallthrough
	case "2":
		// Only the summary says whether the run had validation recordings, so these words are part of the format.
		c.Data.Validates = !strings.HasSuffix(c.Data.Summary, " with 0 recordings for validation")
	}
}

// unstatedSettings are the values of settings that are newer than a stored run: the paper's, with nothing held out
// and all labels complete.
func unstatedSettings() config.Config {
	c, _ := config.Preset(config.PaperPreset)
	c.Data.HoldOut, c.Data.Rules.Rest = 0, dataset.RestAbsent
	return c
}

// IsPartial reports whether the scores are from a release that recorded neither IntersectionF1 nor Loss.
func (s Scores) IsPartial() bool { return s.Loss == 0 }
