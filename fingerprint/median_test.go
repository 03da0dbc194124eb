package fingerprint

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMedianIsTheSortedMiddle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := 1; length < 300; length++ {
		values, different := make([]float64, length), 1+random.IntN(2*length)
		for i := range values {
			values[i] = float64(random.IntN(different))
		}
		want := slices.Sorted(slices.Values(values))[length/2]
		if got := median(values); got != want {
			t.Fatalf("the median of %d values is %g, want %g", length, got, want)
		}
	}
}
