package sweep

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/resct/resct-gpu/internal/tomlfile"
	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/config"
)

const maxRows = 1000

// A grid is a file of settings to compare. Its rows are the product of its columns: first the named rows, if it has
// any, then the axes.
type grid struct {
	path    string // or a built-in name
	title   string
	preset  string // if empty, the default
	seeds   []int
	common  []change
	columns []column
}

type column struct {
	name    string
	choices []choice
}

type choice struct {
	label   string
	name    string // its part of a folder's name
	changes []change
}

type change struct {
	key   string
	value any
}

func sets(changes []change, key string) bool {
	return slices.ContainsFunc(changes, func(c change) bool { return c.key == key })
}

// readGrid takes a built-in name or a file's path, and the keys of [Options.Fixed].
func readGrid(name string, fixed []string) (*grid, error) {
	text, isBuiltin := Builtin(name)
	if !isBuiltin {
		var err error
		if text, err = tomlfile.Read(name); err != nil {
			return nil, fmt.Errorf("cannot read the grid: %w; the built-in ones are %s", err, strings.Join(Builtins(), ", "))
		}
	}
	return parseGrid(name, text, fixed)
}

type parser struct {
	grid
	fixed []string
	named map[string][]change // by row
	// varied holds the keys in which rows differ, and whether an axis sets the key rather than a named row.
	varied map[string]bool
}

func parseGrid(path, text string, fixed []string) (*grid, error) {
	p := &parser{grid: grid{path: path, title: filepath.Base(path)}, fixed: fixed, named: map[string][]change{}, varied: map[string]bool{}}
	if err := tomlfile.Walk(path, text, p.visit); err != nil {
		return nil, err
	}
	if err := p.addRows(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &p.grid, nil
}

const layout = "a grid has a title, seeds, a preset, and settings under [settings], [axes] and [rows.NAME]"

func (p *parser) visit(key toml.Key, value any) error {
	switch section := strings.ToLower(key[0]); {
	case section == "title" && len(key) == 1:
		p.title = label(value)
		return nil
	case section == config.PresetKey && len(key) == 1:
		p.preset = label(value)
		_, err := config.Preset(p.preset)
		return err
	case section == "seeds" && len(key) == 1:
		var err error
		if p.seeds, err = ParseSeeds(label(value)); err != nil {
			return fmt.Errorf("seeds %w", err)
		}
		return nil
	case section == "settings" && len(key) > 1:
		return p.addCommon(change{settingKey(key[1:]), value})
	case section == "axes" && len(key) > 1:
		return p.addAxis(settingKey(key[1:]), value)
	case section == "rows" && len(key) > 2:
		return p.addToRow(key[1], change{settingKey(key[2:]), value})
	}
	return fmt.Errorf("%.80s does not belong here: %s", key, layout)
}

// settingKey also takes a dotted key that is in quotes as a whole.
func settingKey(key toml.Key) string { return strings.ToLower(strings.Join(key, ".")) }

// check refuses a change that is invalid, or that sets the same key as one of the others.
func (p *parser) check(c change, others []change) error {
	switch {
	case c.key == "seed":
		return errors.New("a grid's seeds go at its top, as seeds = [1, 2, 3]")
	case sets(others, c.key):
		return fmt.Errorf("%s is set twice", c.key)
	}
	return new(train.Config).SetValue(c.key, c.value, filepath.Dir(p.path))
}

func (p *parser) addCommon(c change) error {
	if err := p.check(c, p.common); err != nil {
		return err
	}
	if !slices.Contains(p.fixed, c.key) {
		p.common = append(p.common, c)
	}
	return nil
}

// vary records that rows differ in a setting. Nothing else may set it, or the rows would all be the same.
func (p *parser) vary(key string, byAxis bool) error {
	if slices.Contains(p.fixed, key) {
		return fmt.Errorf("the grid varies %s, so the command line cannot also set it: drop the flag, or edit the grid", key)
	}
	if wasAxis, seen := p.varied[key]; seen && (byAxis || wasAxis) {
		return fmt.Errorf("%s is an axis, so no row or other axis can also set it", key)
	}
	p.varied[key] = byAxis
	return nil
}

func (p *parser) addToRow(name string, c change) error {
	if err := p.check(c, p.named[name]); err != nil {
		return err
	}
	p.named[name] = append(p.named[name], c)
	return p.vary(c.key, false)
}

func (p *parser) addAxis(key string, list any) error {
	values, _ := list.([]any)
	if len(values) == 0 {
		return fmt.Errorf("the axis %.80s needs a list of values, such as [a, b]", key)
	}
	if err := p.checkSize(len(values)); err != nil {
		return err
	}
	axis := column{name: key}
	for _, value := range values {
		c := choice{label: label(value), changes: []change{{key, value}}}
		if err := p.check(c.changes[0], nil); err != nil {
			return err
		}
		if slices.ContainsFunc(axis.choices, func(other choice) bool { return other.label == c.label }) {
			return fmt.Errorf("the axis %s has %.80s twice", key, c.label)
		}
		c.name = c.label
		if _, isText := value.(string); !isText { // a number alone would be an unclear name for a folder
			c.name = key + "-" + c.label
		}
		axis.choices = append(axis.choices, c)
	}
	p.columns = append(p.columns, axis)
	return p.vary(key, true)
}

func (p *parser) checkSize(factor int) error {
	for _, c := range p.columns {
		factor *= len(c.choices)
	}
	if factor > maxRows {
		return fmt.Errorf("this makes %d rows, and a grid may have %d", factor, maxRows)
	}
	return nil
}

// addRows goes over the keys again, because a row that changes nothing is an empty table, which the walk leaves out.
func (p *parser) addRows(text string) error {
	meta, err := toml.Decode(text, new(toml.Primitive))
	if err != nil {
		return err
	}
	rows, seen := column{name: "row"}, map[string]bool{}
	for _, key := range meta.Keys() {
		switch section := strings.ToLower(key[0]); {
		case !slices.Contains([]string{"title", "seeds", config.PresetKey, "settings", "axes", "rows"}, section):
			return fmt.Errorf("[%.80s] does not belong here: %s", key, layout)
		case section == "rows" && len(key) > 1 && !seen[key[1]]:
			seen[key[1]] = true
			rows.choices = append(rows.choices, choice{key[1], key[1], p.named[key[1]]})
		}
	}
	if err := p.checkSize(len(rows.choices)); err != nil {
		return err
	}
	if rows.choices != nil {
		p.columns = slices.Insert(p.columns, 0, rows)
	}
	if p.columns == nil {
		return errors.New("there is nothing to run: add [axes] or [rows.NAME]")
	}
	return nil
}

// label spells a value as on the command line.
func label(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = label(item)
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(value)
}
