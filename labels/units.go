package labels

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A unit is what a column of times counts, in seconds. It is 0 if nothing says so, and seconds are then assumed.
type unit float64

const (
	seconds      unit = 1
	minutes      unit = 60
	milliseconds unit = 1e-3
	htkTicks     unit = 1e-7
	samples      unit = -1 // their length depends on the recording
)

// unitWords may follow the first word of a column's name. Those with 0 only say that it is a time.
var unitWords = map[string]unit{
	"in": 0, "time": 0, "times": 0, "timestamp": 0, "hh": 0, "mm": 0, "ss": 0,
	"s": seconds, "sec": seconds, "secs": seconds, "second": seconds, "seconds": seconds,
	"ms": milliseconds, "msec": milliseconds, "millis": milliseconds, "milliseconds": milliseconds,
	"samp": samples, "sample": samples, "samples": samples,
}

// inMinutes is stricter than the other units' words, since the min of t_min is a minimum.
var inMinutes = regexp.MustCompile(`(?i)[(\[]min(ute)?s?[)\]]$|[ ._-]min(ute)?s$`)

func (u unit) isSeconds() bool { return u == 0 || u == seconds }

func parseUnit(text string) (unit, error) {
	if u := unitWords[strings.ToLower(text)]; u != 0 || text == "" {
		return u, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("must have as its unit ms, samples or a length such as 100ms, not %.80q", text)
	}
	return unit(length.Seconds()), nil
}

// UnitAdvice says how to read times that may not be in seconds, along with these columns.
func (c Columns) UnitAdvice() string {
	return "if the times are milliseconds, give " + c.setting("unit=ms") + ", or else unit=samples or a length such as unit=100ms"
}

// settleUnit gives a unit to the columns whose names have none.
func (t *table) settleUnit() {
	const leastTicks = 1e5                   // a hundredth of a second, or more than a day in seconds
	u, _ := parseUnit(t.Reader.Columns.Unit) // ParseColumns has checked it
	end := t.roles[offsetRole]
	if u == 0 && t.isBare && strings.EqualFold(filepath.Ext(t.path), ".lab") && end != nil && !end.isDecimal() && end.largest >= leastTicks {
		u = htkTicks
	}
	for _, c := range t.columns {
		if c.unit == 0 {
			c.unit = u
		}
	}
}
