package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Size is a network's complexity.
type Size struct {
	Parameters int `json:"parameters"`
	// MACs counts one clip's multiply-accumulates with the weights of convolutions, linear layers and the GRU.
	MACs int `json:"macs_per_clip"`
}

func (s Size) String() string {
	return fmt.Sprintf("%d parameters, %.1f million multiply-accumulates a clip", s.Parameters, float64(s.MACs)/1e6)
}

// Usage is what a run has cost. It is kept apart from the checkpoint, because no two runs draw the same energy.
type Usage struct {
	Size
	Joules       float64 `json:"gpu_joules,omitzero"`
	MeteredSteps int     `json:"metered_steps,omitzero"` // those that the energy covers
}

// ReadUsage returns the usage so far, which is zero for a new run and after an error.
func (d *Dir) ReadUsage() (u Usage, err error) {
	text, err := os.ReadFile(d.file(UsageFile))
	if err == nil {
		err = json.Unmarshal(text, &u)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Usage{}, fmt.Errorf("%s cannot be read: %w", d.file(UsageFile), err)
	}
	return u, nil
}

// WriteUsage replaces the usage.
func (d *Dir) WriteUsage(u Usage) error { return d.write(UsageFile, jsonLine(u)) }
