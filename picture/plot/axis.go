package plot

import (
	"fmt"
	"math"
)

// An Axis shows the values from From to To. If To is 0, it fits the lines.
type Axis struct {
	Label    string
	From, To float64
	Counts   bool // on a logarithmic scale, with 0 a little below 1
}

const (
	divisions = 5 // at most
	noCount   = 0.5
)

// share is how far along the axis a value lies, from 0 to 1.
func (a Axis) share(value float64) float64 {
	if a.Counts {
		return math.Log(max(value, noCount)/noCount) / math.Log(a.To/noCount)
	}
	return min(max((value-a.From)/(a.To-a.From), 0), 1)
}

// roundUp returns an end for the axis that lies on its grid.
func (a Axis) roundUp(value float64) float64 {
	switch {
	case a.Counts:
		return math.Pow(10, math.Ceil(math.Log10(max(value, 10))))
	case value <= a.From:
		return a.From + 1
	}
	step := roundStep(value - a.From)
	return math.Ceil(value/step) * step
}

// roundStep is the smallest of 1, 2 and 5 times a power of ten that covers the length in at most `divisions` steps.
func roundStep(length float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(length/divisions)))
	for _, step := range []float64{power, 2 * power, 5 * power} {
		if step*divisions >= length*(1-1e-9) {
			return step
		}
	}
	return 10 * power
}

func (a Axis) ticks() (values []float64) {
	if a.Counts {
		factor := math.Pow(10, math.Ceil(math.Log10(a.To)/(divisions+1)))
		for value := 1.0; value <= a.To; value *= factor {
			values = append(values, value)
		}
		return values
	}
	step := roundStep(a.To - a.From)
	for i := math.Ceil(a.From/step - 1e-6); i <= a.To/step+1e-6; i++ {
		values = append(values, math.Abs(i)*step) // never −0
	}
	return values
}

func tickLabel(value float64) string {
	switch {
	case value >= 1e6:
		return fmt.Sprintf("%.4gM", value/1e6)
	case value >= 1e3:
		return fmt.Sprintf("%.4gk", value/1e3)
	}
	return fmt.Sprintf("%.4g", value)
}
