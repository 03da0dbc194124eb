package train

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The parser's time and memory grow faster than a deeply nested file does.
const maxConfigBytes, maxConfigNesting = 64 << 10, 1000

// ReadFile applies the settings of a TOML file. Paths in it are relative to its folder.
func (c *Config) ReadFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxConfigBytes+1))
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	return c.decode(path, string(text))
}

func (c *Config) decode(path, text string) error {
	if len(text) > maxConfigBytes || strings.Count(text, "{")+strings.Count(text, "[")+strings.Count(text, ".") > maxConfigNesting {
		return fmt.Errorf("%s is too large to be a configuration", path)
	}
	var root toml.Primitive
	meta, err := toml.Decode(text, &root)
	seen := map[string]bool{}
	for _, key := range meta.Keys() {
		if err != nil || meta.Type(key...) == "Hash" {
			continue
		}
		// The library gives a key's line only with an error from the decoding of that key.
		err = meta.PrimitiveDecode(lookUp(&meta, root, key), valueReader(func(value any) error {
			s, err := c.setting(key.String())
			if err != nil {
				return err
			}
			if seen[s.key] {
				return fmt.Errorf("%s is set twice", s.key)
			}
			seen[s.key] = true
			return s.setFromFile(value, filepath.Dir(path))
		}))
	}
	if located, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("%s:%d: %s", path, located.Position.Line, located.Message)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func lookUp(meta *toml.MetaData, value toml.Primitive, key toml.Key) toml.Primitive {
	for _, name := range key {
		var table map[string]toml.Primitive
		if meta.PrimitiveDecode(value, &table) != nil {
			break
		}
		value = table[name]
	}
	return value
}

type valueReader func(value any) error

func (read valueReader) UnmarshalTOML(value any) error { return read(value) }

func (s setting) setFromFile(value any, dir string) error {
	path, isText := value.(string)
	switch {
	case s.isPath && !isText:
		return fmt.Errorf("%s must be a path in quotes", s.key)
	case s.isPath && path != "" && !filepath.IsAbs(path):
		return s.set(filepath.Join(dir, path))
	}
	return s.set(asText(value))
}

// asText spells a value as on the command line.
func asText(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = asText(item)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return fmt.Sprint(value)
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

// identity returns the settings that a resumed run must share.
func (c Config) identity() map[string]string {
	values := map[string]string{}
	for _, s := range c.settings() {
		if !s.isPath {
			values[s.key] = s.String()
		}
	}
	return values
}
