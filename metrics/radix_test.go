package metrics

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRadixSortMatchesAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 17, 1000, 50000} {
		changes := make([]change, size)
		for i := range changes {
			kinds := []float64{random.NormFloat64(), math.Exp(100 * random.NormFloat64()), 1 + float64(random.IntN(50))*1e-15, 0, math.Copysign(0, -1)}
			changes[i] = change{score: kinds[random.IntN(len(kinds))], clip: int32(i)}
		}
		got, want := make([]change, size), slices.Clone(changes)
		slices.SortStableFunc(want, func(a, b change) int { return cmp.Compare(b.score, a.score) })
		if new(radixSorter).sort(got, changes); !slices.Equal(got, want) {
			t.Errorf("%d changes are out of order", size)
		}
	}
}
