package graph

import (
	"math"
	"testing"
)

func TestDropoutDrawsAreEvenAndUnrelated(t *testing.T) {
	const count = 1 << 16
	dropped := func(key [2]uint32, stream, i uint32) bool { return DropoutDraw(key, stream, i) < 1<<31 }
	for name, other := range map[string]func(i uint32) bool{
		"a coin that always drops": func(uint32) bool { return true },
		"the next element":         func(i uint32) bool { return dropped([2]uint32{1, 2}, 1, i+1) },
		"the next stream":          func(i uint32) bool { return dropped([2]uint32{1, 2}, 2, i) },
		"another key":              func(i uint32) bool { return dropped([2]uint32{1, 3}, 1, i) },
	} {
		agreements := 0
		for i := range uint32(count) {
			if dropped([2]uint32{1, 2}, 1, i) == other(i) {
				agreements++
			}
		}
		if share := float64(agreements) / count; math.Abs(share-0.5) > 0.01 {
			t.Errorf("a mask agrees with %s in %.3f of its elements", name, share)
		}
	}
}
