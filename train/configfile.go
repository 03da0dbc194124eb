package train

import (
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"

	"github.com/resct/resct-gpu/internal/tomlfile"
)

// ReadFile applies the settings of a TOML file. Paths in it are relative to its folder.
func (c *Config) ReadFile(path string) error {
	text, err := tomlfile.Read(path)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	return c.Decode(path, text)
}

// Decode is [Config.ReadFile] for a file that has been read.
func (c *Config) Decode(path, text string) error {
	seen := map[string]bool{}
	apply := func(wantInit bool) error {
		return tomlfile.Walk(path, text, func(key toml.Key, value any) error {
			s, err := c.setting(key.String())
			if err != nil || (s.key == initKey) != wantInit {
				return err
			}
			if seen[s.key] {
				return fmt.Errorf("%s is set twice", s.key)
			}
			seen[s.key] = true
			return c.SetValue(s.key, value, filepath.Dir(path))
		})
	}
	if err := apply(true); err != nil { // first, since it sets other keys
		return err
	}
	return apply(false)
}

// SetValue changes one setting to a value decoded from TOML. A path is relative to dir.
func (c *Config) SetValue(key string, value any, dir string) error {
	s, err := c.setting(key)
	if err != nil {
		return err
	}
	path, isText := value.(string)
	switch {
	case s.isPath && !isText:
		return fmt.Errorf("%s must be a path in quotes", s.key)
	case s.isPath && strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("%s is %q: %s", s.key, path, tomlfile.Backslashes)
	case s.isPath && strings.HasPrefix(path, "~/"):
		return fmt.Errorf("%s starts with ~, which only a shell understands: write the whole path", s.key)
	case s.isPath && path != "" && !filepath.IsAbs(path):
		return s.set(filepath.Join(dir, path))
	}
	return s.set(asText(value))
}

// asText spells a value as on the command line.
func asText(value any) string {
	var items []string
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, toml.Key{key}.String()+"="+asText(value[key]))
		}
		return "{" + strings.Join(items, ",") + "}"
	case []map[string]any:
		for _, item := range value {
			items = append(items, asText(item))
		}
	case []any:
		for _, item := range value {
			items = append(items, asText(item))
		}
	default:
		return fmt.Sprint(value)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// TOML returns every setting as a file that [Config.ReadFile] reads from any folder.
func (c Config) TOML() (string, error) {
	var file strings.Builder
	for _, s := range c.settings() {
		if s.isPath {
			path := s.field.(*string)
			if *path == "" {
				continue
			}
			var err error
			if *path, err = filepath.Abs(*path); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(&file, "%s = %s\n", s.key, s)
	}
	return file.String(), nil
}

//go:embed settings.toml
var commentedSettings string

// Commented is [Config.TOML] with an explanation of each setting.
func (c Config) Commented() (string, error) {
	plain, err := c.TOML()
	text := commentedSettings
	for line := range strings.Lines(plain) {
		key, _, _ := strings.Cut(line, " ")
		text = regexp.MustCompile(`(?m)^(# )?`+regexp.QuoteMeta(key)+` = .*\n`).ReplaceAllLiteralString(text, line)
	}
	return text, err
}

// identity returns the settings that a resumed run must share.
func (c Config) identity() map[string]string {
	values := map[string]string{initKey: c.init.identity()}
	for _, s := range c.settings() {
		if !s.isPath && s.field != &c.Data.HoldOut { // the data's fingerprint covers what is held out
			values[s.key] = s.String()
		}
	}
	return values
}
