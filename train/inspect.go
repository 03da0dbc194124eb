package train

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/internal/tomlfile"
)

// An Inspection is what a run folder says of its run. Making one changes nothing, so the run may still be training.
type Inspection struct {
	Config   Config
	Features features.Settings
	// Settings holds every value but the paths, as TOML.
	Settings  map[string]string
	FineTuned bool
	// Records are all of a short run's, and an even selection of a long one's, with the last and the last validated.
	Records []Record
	Steps   int // of the whole run; 0 if it is not known
	// Fingerprint is equal for runs on the same clips. It is empty if the run has no checkpoint that can be read.
	Fingerprint string
}

// Inspect reads the run in dir. It needs neither the data nor the model that the run started from.
func Inspect(dir string) (*Inspection, error) {
	run := &Inspection{Config: paper()}
	run.Config.Data = Data{} // a run that does not say what it held out is older than holding out
	path := filepath.Join(dir, configFile)
	text, err := tomlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a run folder: %w", dir, err)
	}
	err = tomlfile.Walk(path, text, func(key toml.Key, value any) error {
		if key.String() == initKey { // what it set is in the file too
			run.FineTuned = true
			return nil
		}
		return run.Config.SetValue(key.String(), value, dir)
	})
	if err != nil {
		return nil, err
	}
	run.Features, run.Settings, run.Steps = run.Config.spec().Features, map[string]string{}, run.Config.Steps
	for _, s := range run.Config.settings() {
		if !s.isPath {
			run.Settings[s.key] = s.String()
		}
	}
	if isAbsent(run.Config.Data.Cache) { // it was temporary, or on another machine
		run.Config.Data.Cache = ""
	}
	if saved, _ := (&folder{dir: dir}).checkpoint(); saved != nil { // a finished run may be kept without it
		run.Steps, run.Fingerprint = cmp.Or(saved.Steps, run.Steps), saved.Data.Fingerprint
	}
	lines, err := os.ReadFile(filepath.Join(dir, metricsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	run.Records = selectRecords(lines)
	return run, nil
}

// selectRecords thins plain and validated records apart, and parses only those that it keeps.
func selectRecords(lines []byte) (records []Record) {
	const most = 400                                   // of each kind
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1] // the rest is still being written
	validated := []byte(`"validation"`)
	left := map[bool]int{true: bytes.Count(lines, validated)}
	left[false] = bytes.Count(lines, []byte("\n")) - left[true]
	stride := map[bool]int{true: left[true]/most + 1, false: max(left[false], 0)/most + 1}
	for line := range bytes.Lines(lines) {
		kind := bytes.Contains(line, validated)
		if left[kind]--; left[kind]%stride[kind] != 0 {
			continue
		}
		if r := (Record{}); json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		}
	}
	return records
}

// ErrOtherData says that the data is no longer what a run was trained on.
var ErrOtherData = errors.New("the data has changed since the run")

// LoadData returns the data as the run saw it, which the caller closes. Progress and warnings go to log.
func (run *Inspection) LoadData(ctx context.Context, log io.Writer) (*dataset.Set, error) {
	located, err := run.Config.Data.locate()
	if err != nil {
		return nil, err
	}
	screen := newDisplay(log)
	defer screen.clear()
	set, err := loadData(ctx, run.Config, located, screen)
	if err == nil && run.Fingerprint != "" && run.Fingerprint != set.Fingerprint {
		return nil, errors.Join(ErrOtherData, set.Close())
	}
	return set, err
}

// Source returns a validation recording as the run hears it.
func (run *Inspection) Source(r dataset.Recording) detect.Source { return cachedSource(r) }
