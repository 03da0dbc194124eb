package sweep

import (
	"embed"
	"strings"
)

//go:embed grids/*.toml
var grids embed.FS

// Builtins names the grids that need no file.
func Builtins() []string {
	files, _ := grids.ReadDir("grids")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".toml")
	}
	return names
}

// Builtin returns a built-in grid as TOML. It leaves out the published figures, which would be wrong for an edited copy.
func Builtin(name string) (text string, ok bool) {
	data, err := grids.ReadFile("grids/" + name + ".toml")
	return string(data), err == nil
}
