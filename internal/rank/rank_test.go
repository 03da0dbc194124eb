package rank

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSelectAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, 2})), 1, 300).Draw(t, "values")
		index := rapid.IntRange(0, len(values)-1).Draw(t, "index")
		if want, got := slices.Sorted(slices.Values(values))[index], Select(slices.Clone(values), index); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		Select(append(values, math.NaN(), math.NaN()), index) // it must end
	})
}
