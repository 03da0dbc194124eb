package graph

import (
	"math"
	"testing"
)

func TestRoundToBFloat16(t *testing.T) {
	for x, want := range map[float32]float32{1 + 1.0/256: 1, 1 + 3.0/256: 1 + 1.0/64, -1 - 1.1/256: -1 - 1.0/128} {
		if got := RoundToBFloat16(x); got != want {
			t.Errorf("%v rounds to %v, want %v", x, got, want)
		}
	}
	if got := RoundToBFloat16(math.Float32frombits(0x7fffffff)); !math.IsNaN(float64(got)) {
		t.Errorf("NaN rounds to %v", got)
	}
}
