package rundir

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/resct/resct-gpu/model"
)

// Holding returns the run folder of the model at path, if it seems to lie in one.
func Holding(path string) (dir string, ok bool) {
	path = model.Path(path)
	dir = filepath.Dir(path)
	return dir, filepath.Base(path) == model.FileName && !isAbsent(filepath.Join(dir, ConfigFile))
}

// OpenModel is [model.Load] with [WarnIfUnfinished].
func OpenModel(path string, log io.Writer) (*model.Model, error) {
	m, err := model.Load(path)
	if err == nil {
		WarnIfUnfinished(path, m, log)
	}
	return m, err
}

// WarnIfUnfinished tells log if the model that was loaded from path is not the last of its run. A model of an earlier
// release does not say, so then the run folder is asked.
func WarnIfUnfinished(path string, m *model.Model, log io.Writer) {
	planned := m.PlannedSteps
	if dir, ok := Holding(path); planned == 0 && ok {
		run, _ := Summarise(dir) // what cannot be read says nothing
		planned = run.Steps
	}
	if m.Steps < planned {
		fmt.Fprintf(log, "Warning: %s is unfinished: its model is that of step %d of %d, so its results may be far worse than the last one's.\n", path, m.Steps, planned)
	}
}
