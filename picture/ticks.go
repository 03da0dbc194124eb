package picture

import (
	"fmt"
	"strconv"
)

// A Tick is a mark on an axis.
type Tick struct {
	Label string
	At    float64 // from 0, at the left or the bottom, to 1
}

// FrequencyTicks marks octaves of 125 Hz, in kHz, leaving out those closer than `apart`, a share of the height.
func (s *Spectrogram) FrequencyTicks(apart float64) (ticks []Tick) {
	for hertz := 0.0; hertz <= float64(s.rate)/2; hertz = max(2*hertz, 125) {
		if at := s.heightOf(hertz); ticks == nil || at >= ticks[len(ticks)-1].At+apart {
			ticks = append(ticks, Tick{strconv.FormatFloat(hertz/1000, 'f', -1, 64), at})
		}
	}
	return ticks
}

// TimeTicks marks round times, with at most `most` intervals between them.
func TimeTicks(seconds, most float64) (ticks []Tick, unit string) {
	step := timeStep(seconds, most)
	unit, format := timeFormat(seconds)
	for i := 0.0; i*step <= seconds && seconds > 0; i++ {
		ticks = append(ticks, Tick{format(i * step), i * step / seconds})
	}
	return ticks, unit
}

// timeStep is the shortest round interval that gives no more than that many ticks.
func timeStep(seconds, ticks float64) (step float64) {
	for _, step = range []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800} {
		if step*ticks >= seconds {
			return step
		}
	}
	for step*ticks < seconds {
		step *= 2
	}
	return step
}

func timeFormat(seconds float64) (unit string, format func(float64) string) {
	sixties := func(t float64) string { return fmt.Sprintf("%d:%02d", int(t)/60, int(t)%60) }
	switch {
	case seconds > 3600:
		return "h:min", func(t float64) string { return sixties(t / 60) }
	case seconds > 120:
		return "min:s", sixties
	}
	return "s", func(t float64) string { return fmt.Sprintf("%.4g", t) }
}
