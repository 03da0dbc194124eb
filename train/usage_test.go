package train

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/train/rundir"
)

const joulesPerStep = 36_000

// runMetered trains on a device whose counter starts high and fails after so many readings. It is interrupted after
// so many steps, if the run has them.
func runMetered(t *testing.T, c Config, dir string, steps, readings int) (u rundir.Usage, log string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	device := &meteredBackend{readings: readings, watchedBackend: watchedBackend{Backend: cpu.New(), afterStep: func(number int) {
		if number == steps {
			cancel()
		}
	}}}
	var said strings.Builder
	if _, err := Run(ctx, c, dir, device, &said); !errors.Is(err, ctx.Err()) {
		t.Fatal(err)
	}
	check(t, json.Unmarshal(contents(t, dir, rundir.UsageFile), &u))
	return u, said.String()
}

type meteredBackend struct {
	watchedBackend
	readings int
}

func (b *meteredBackend) Joules() (float64, error) {
	if b.readings--; b.readings < 0 {
		return 0, errors.New("the card is lost")
	}
	return 1e9 + joulesPerStep*float64(b.steps), nil
}

func TestEnergyAddsUpOverResumes(t *testing.T) {
	const never, always = 99, 99
	c := smallRun(t)
	expect := func(u rundir.Usage, log string, steps int, said ...string) {
		t.Helper()
		if u.MeteredSteps != steps || u.Joules != float64(steps*joulesPerStep) || u.Parameters == 0 || u.MACs == 0 {
			t.Errorf("got %+v, want the energy of %d steps", u, steps)
		}
		wantError(t, errors.New(log), said...)
	}

	dir := t.TempDir()
	u, log := runMetered(t, c, dir, 2, always)
	expect(u, log, 2, u.String())
	u, log = runMetered(t, c, dir, never, always)
	expect(u, log, 7, "Energy: 0.07 kWh on the GPU\n")
	u, log = runMetered(t, c, dir, never, always)
	expect(u, log, 7, "already finished")

	dir = t.TempDir()
	u, log = runMetered(t, c, dir, 1, 0)
	expect(u, log, 0, "Warning: energy is not measured: the card is lost")
	u, log = runMetered(t, c, dir, 1, 1)
	expect(u, log, 0, "Warning: energy is not measured")
	check(t, os.WriteFile(filepath.Join(dir, rundir.UsageFile), []byte(`{"gpu_joules": 5, "metered_steps": "x"}`), 0o600))
	u, log = runMetered(t, c, dir, never, always)
	expect(u, log, 5, "counted anew", "Energy: 0.05 kWh on the GPU, for 5 of the 7 steps\n")
}
