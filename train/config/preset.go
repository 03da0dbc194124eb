package config

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/tomlfile"
)

// The presets: the ResCT paper's recipe, and the one to use when the user names none.
const PaperPreset, DefaultPreset = "paper", "best"

// Preset returns a named configuration, still without data.
func Preset(name string) (c Config, err error) {
	if name != PaperPreset && name != DefaultPreset {
		return c, fmt.Errorf("there is no preset %q: choose %s or %s", name, DefaultPreset, PaperPreset)
	}
	for _, s := range c.settings() {
		initial := s.paper
		if name == DefaultPreset {
			initial = cmp.Or(s.best, s.paper)
		}
		if initial != nil {
			err = cmp.Or(err, s.set(asText(initial)))
		}
	}
	return c, err
}

// A Request is what a user gives on a command line. Each field overrides those before it.
type Request struct {
	Preset      string  // if empty, Resolve chooses
	File, Data  *string // a TOML file, and a folder that replaces its data
	Flags       []Flag
	Assignments []string // each KEY=VALUE
}

// A Flag is named as the setting that it changes.
type Flag struct{ Name, Value string }

// A Workload describes the runs that a command would train from one configuration.
type Workload struct {
	Dir         string // where they are kept
	Differences int    // how many settings differ from those of the runs that have begun there
	NamesMethod bool   // whether the command names a method itself, as a sweep's grid may
}

// Resolve returns the configuration. Without a named preset, runs that have begun keep theirs, and a named method gets
// the paper's. The note is for the user, and says why the default preset was not used. With a named preset, workload may be nil.
func (r Request) Resolve(workload func(Config) Workload) (c Config, note string, err error) {
	var path, text string
	if r.File != nil { // read once, since it may be a pipe
		path = *r.File
		if text, err = tomlfile.Read(path); err != nil {
			return c, "", fmt.Errorf("cannot read the configuration: %w", err)
		}
	}
	from := func(preset string) (c Config, err error) {
		if c, err = Preset(preset); err != nil {
			return c, err
		}
		if err := r.apply(&c, path, text); err != nil {
			return c, err
		}
		return c, c.Validate()
	}
	best, err := from(cmp.Or(r.Preset, DefaultPreset))
	if err != nil || r.Preset != "" {
		return best, "", err
	}
	paper, err := from(PaperPreset)
	if err != nil || reflect.DeepEqual(best, paper) { // the user may have set all that the presets differ in
		return paper, "", err
	}

	const because = "Settings that are not given come from --preset " + PaperPreset + ", because "
	var given Config
	switch b, p := workload(best), workload(paper); {
	case p.Differences < b.Differences:
		return paper, because + "training in " + p.Dir + " began with it.", nil
	case p.Differences == b.Differences && (p.NamesMethod || r.apply(&given, path, text) == nil && given.Method != ""):
		return paper, because + "a method is named.", nil
	}
	return best, "", nil
}

func (r Request) apply(c *Config, path, text string) error {
	if err := c.Decode(path, text); err != nil {
		return err
	}
	if r.Data != nil {
		c.Data.Folder, c.Data.Parts = *r.Data, dataset.Spec{}
	}
	for _, flag := range r.Flags {
		if err := c.Set(flag.Name, flag.Value); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	for _, assignment := range r.Assignments {
		key, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return fmt.Errorf("--set needs KEY=VALUE, not %q", assignment)
		}
		if err := c.Set(strings.TrimSpace(key), value); err != nil {
			return fmt.Errorf("--set: %w", err)
		}
	}
	return nil
}
