package labels

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func checkShortDecimal(t *testing.T, text string) bool {
	got, ok := shortDecimal(text)
	if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || got != want) {
		t.Fatalf("%q: got %v, want %v, %v", text, got, want, err)
	}
	return ok
}

func TestShortDecimalsAreRoundedCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		x := math.Pow(10, -8*random.Float64())
		for _, text := range []string{strconv.FormatFloat(x, 'g', -1, 64), strconv.FormatFloat(x, 'e', 18, 64), strconv.FormatFloat(x, 'f', 1+random.IntN(18), 64)} {
			if !checkShortDecimal(t, text) {
				t.Fatalf("%q was declined", text)
			}
		}
	}
}

func FuzzShortDecimal(f *testing.F) {
	for _, seed := range []string{"0.0", "1.e-05", "9.9999999999999999999", "0.12:4", "0.123\xfa", "1.5e-0x", "0.0000000000000000000000000001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkShortDecimal(t, text) })
}
