package metrics

import (
	"slices"
	"strconv"
)

// FittedCollar returns a collar that suits the references, if most are shorter than the usual one, which would then pass
// almost any detection. It is half of their median length, to one digit. For longer events it is 0.
func (t Truth) FittedCollar() float64 {
	var lengths []float64
	for name := range t.Events {
		for _, e := range t.References(name) {
			lengths = append(lengths, e.Offset-e.Onset)
		}
	}
	if slices.Sort(lengths); lengths == nil || lengths[len(lengths)/2] >= DefaultOptions().Collar.Seconds {
		return 0
	}
	collar, _ := strconv.ParseFloat(strconv.FormatFloat(lengths[len(lengths)/2]/2, 'g', 1, 64), 64)
	return collar
}
