package train

import (
	"fmt"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/train/rundir"
)

// A counter is a backend that can read its device's running total of energy.
type counter interface{ Joules() (float64, error) }

// A meter adds the energy of this process to what the run used before it was resumed. It never makes a run fail.
type meter struct {
	rundir.Usage
	counter counter // nil if there is none, or once it has failed
	warn    func(string)

	reading float64
	step    int // of the reading
}

func startMeter(dir *rundir.Dir, size rundir.Size, backend graph.Backend, step int, warn func(string)) *meter {
	used, err := dir.ReadUsage()
	if err != nil {
		warn(fmt.Sprintf("the energy is counted anew, as %v", err))
	}
	used.Size = size
	m := &meter{Usage: used, warn: warn, step: step}
	m.counter, _ = backend.(counter)
	m.read()
	return m
}

func (m *meter) read() (ok bool) {
	if m.counter == nil {
		return false
	}
	reading, err := m.counter.Joules()
	if err != nil {
		m.warn(fmt.Sprintf("energy is not measured: %v", err))
		m.counter = nil
	}
	m.reading = reading
	return err == nil
}

// upTo returns the usage after a step that the device has finished.
func (m *meter) upTo(step int) rundir.Usage {
	if before := m.reading; step > m.step && m.read() {
		m.Joules += m.reading - before
		m.MeteredSteps += step - m.step
		m.step = step
	}
	return m.Usage
}

func (m *meter) describe(steps int) string {
	const joulesPerKWh = 3.6e6
	text := fmt.Sprintf("%.3g kWh on the GPU", m.Joules/joulesPerKWh)
	if m.MeteredSteps < steps {
		text += fmt.Sprintf(", for %d of the %d steps", m.MeteredSteps, steps)
	}
	return text
}
