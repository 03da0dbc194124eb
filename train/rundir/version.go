package rundir

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
)

// A build is a program, on a device, that has worked on a run.
type build struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitzero"`
	Go      string `json:"go"`
	Device  string `json:"device"`
}

// Version is that of this module, also where another program uses it.
func Version() string { return thisBuild("").Version }

func thisBuild(device string) build {
	b := build{Version: "unknown", Go: runtime.Version(), Device: device}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	for _, module := range append(info.Deps, &info.Main) { // this may be another program's library
		if strings.HasPrefix(reflect.TypeFor[build]().PkgPath(), module.Path+"/") {
			b.Version = module.Version
		}
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = setting.Value
		}
	}
	return b
}

// NoteBuild records that this program and a device take over after a step, unless they also worked last.
func (d *Dir) NoteBuild(device string, step int) error {
	b := thisBuild(device)
	lines, _ := os.ReadFile(d.file(VersionsFile)) // a new run has none
	var last struct {
		AfterStep int `json:"after_step"`
		build
	}
	for line := range bytes.Lines(lines) {
		_ = json.Unmarshal(line, &last) // at worst, a line is repeated
	}
	if last.build == b {
		return nil
	}
	last.AfterStep, last.build = step, b
	return d.write(VersionsFile, append(lines, jsonLine(last)...))
}
