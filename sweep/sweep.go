// Package sweep trains a grid of settings over several seeds, and summarises the runs as a table.
// docs/sweeps.md describes the grid file.
package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/config"
	"github.com/resct/resct-gpu/train/rundir"
)

// Options are what a sweep takes from outside its grid.
type Options struct {
	Base train.Config // what every row starts from
	// Fixed names the settings of Base that the command line gave. They override the grid's [settings], and a row or
	// an axis that sets one is refused.
	Fixed []string
	Seeds []int  // replace the grid's
	Out   string // holds the run folders, as ROW/seed-N
	// Overwrite replaces tables that were edited, or are not the sweep's.
	Overwrite bool
}

// A Sweep is a grid's rows, each with settings that have been checked.
type Sweep struct {
	grid      *grid
	out       string
	overwrite bool
	seeds     []int
	rows      []row
	failures  map[string]error // by the run's name
}

type row struct {
	name     string   // safe in a path
	labels   []string // one for each of the grid's columns
	config   train.Config
	settings []string // the lines of config as TOML
	folder   string   // of its runs: the name of the first row with the same settings
}

// A Run is one row with one seed.
type Run struct {
	Name, Dir string
	Config    train.Config
}

// New reads a grid, given a built-in name or a file's path. [Options.Base] stands in for the grid's preset.
func New(name string, options Options) (*Sweep, error) {
	g, err := readGrid(name, options.Fixed)
	if err != nil {
		return nil, err
	}
	return g.plan(options)
}

// Resolve is [New] with [Options.Base] and [Options.Fixed] taken from a user's request. It chooses the preset as for a
// single run, with the grid's in place of the default, and tells log if the runs began with another.
func Resolve(name string, request config.Request, options Options, log io.Writer) (*Sweep, error) {
	if options.Fixed = fixedKeys(request); slices.Contains(options.Fixed, "seed") {
		return nil, errors.New("a sweep takes its seeds from --seeds, not from --set seed")
	}
	g, err := readGrid(name, options.Fixed)
	if err != nil {
		return nil, err
	}
	request.Fallback = cmp.Or(g.preset, request.Fallback)
	base, note, err := request.Resolve(func(base train.Config) config.Workload {
		w := config.Workload{Dir: options.Out}
		options.Base = base
		if s, err := g.plan(options); err == nil { // an error comes again below, with the chosen preset
			for _, run := range s.Runs() {
				w.Differences += rundir.Differences(run.Config, run.Dir)
			}
		}
		return w
	})
	if err != nil {
		return nil, err
	}
	if options.Base = base; note != "" {
		fmt.Fprintln(log, note)
	}
	return g.plan(options)
}

// fixedKeys lists the settings that a request gives outside its file.
func fixedKeys(request config.Request) (keys []string) {
	for _, flag := range request.Flags {
		keys = append(keys, flag.Name)
	}
	if request.Data != nil {
		keys = append(keys, "data.folder")
	}
	for _, assignment := range request.Assignments {
		key, _, _ := strings.Cut(assignment, "=")
		keys = append(keys, strings.ToLower(strings.TrimSpace(key)))
	}
	return keys
}

func (g *grid) plan(options Options) (*Sweep, error) {
	s := &Sweep{grid: g, out: options.Out, overwrite: options.Overwrite, seeds: defaultSeeds, failures: map[string]error{}}
	for _, seeds := range [][]int{g.seeds, options.Seeds} {
		if len(seeds) > 0 {
			s.seeds = seeds
		}
	}
	if err := checkSeeds(s.seeds); err != nil {
		return nil, fmt.Errorf("the seeds %w", err)
	}
	base, err := settingLines(options.Base)
	if err != nil {
		return nil, err
	}
	byName, bySettings := map[string][]string{}, map[string]string{}
	for _, choices := range g.combinations() {
		r, err := g.row(options.Base, choices)
		if err == nil {
			err = r.checkFixed(base, options.Fixed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: row %s: %w", g.path, r.name, err)
		}
		if other, taken := byName[r.name]; taken {
			return nil, fmt.Errorf("%s: the rows %q and %q would share the folder %s", g.path, strings.Join(other, ", "), strings.Join(r.labels, ", "), r.name)
		}
		settings := strings.Join(r.settings, "\n")
		r.folder = cmp.Or(bySettings[settings], r.name)
		byName[r.name], bySettings[settings] = r.labels, r.folder
		s.rows = append(s.rows, r)
	}
	return s, nil
}

// combinations picks one choice from each column, with the last column changing fastest.
func (g *grid) combinations() [][]choice {
	all := [][]choice{nil}
	for _, column := range g.columns {
		var longer [][]choice
		for _, start := range all {
			for _, c := range column.choices {
				longer = append(longer, append(slices.Clip(start), c))
			}
		}
		all = longer
	}
	return all
}

func (g *grid) row(base train.Config, choices []choice) (r row, err error) {
	var names []string
	var own []change
	for _, c := range choices {
		names, r.labels, own = append(names, c.name), append(r.labels, c.label), append(own, c.changes...)
	}
	if base.NeedsPlan() {
		return r, fmt.Errorf("the preset %s plans each run, so the rows would differ in more than the grid: "+
			"save one plan with `resct-gpu config --data DIR`, and give that to --config", config.AutoPreset)
	}
	r.name, r.config = slug(strings.Join(names, "_")), base
	for _, isStart := range []bool{true, false} { // a start first, since it sets other keys
		for _, c := range slices.Concat(g.common, own) {
			if config.IsStart(c.key) != isStart {
				continue
			}
			if err := r.config.SetValue(c.key, c.value, filepath.Dir(g.path)); err != nil {
				return r, err
			}
		}
	}
	if r.config.Steps != 0 && sets(own, "epochs") {
		return r, fmt.Errorf("its epochs would be ignored, because steps is %d", r.config.Steps)
	}
	if err := r.config.Validate(); err != nil {
		return r, err
	}
	r.settings, err = settingLines(r.config)
	return r, err
}

// checkFixed refuses a row that changes a fixed setting indirectly, as init does.
func (r row) checkFixed(base, fixed []string) error {
	for _, line := range base {
		if slices.Contains(fixed, keyOf(line)) && !slices.Contains(r.settings, line) {
			return fmt.Errorf("it would override %s from the command line", line)
		}
	}
	return nil
}

func keyOf(line string) string {
	key, _, _ := strings.Cut(line, " = ")
	return key
}

func settingLines(c train.Config) ([]string, error) {
	text, err := c.TOML()
	return strings.Split(strings.TrimSpace(text), "\n"), err
}

// Name is the built-in grid's name, or its file's without the extension.
func (s *Sweep) Name() string {
	return strings.TrimSuffix(filepath.Base(s.grid.path), filepath.Ext(s.grid.path))
}

// Runs lists the runs row by row, without those of a row that repeats another's settings. The list does not depend
// on what has been trained, so processes may divide it among themselves at any time.
func (s *Sweep) Runs() []Run {
	var runs []Run
	for _, r := range s.rows {
		if r.folder == r.name {
			for _, seed := range s.seeds {
				runs = append(runs, s.run(r, seed))
			}
		}
	}
	return runs
}

func (s *Sweep) run(r row, seed int) Run {
	name := fmt.Sprintf("%s/seed-%d", r.folder, seed)
	r.config.Seed = seed
	return Run{name, filepath.Join(s.out, name), r.config}
}
