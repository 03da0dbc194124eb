package fingerprint

import "testing"

func BenchmarkPrint(b *testing.B) {
	const rate = 16000
	samples, s := noise(1, 10*rate), NewSketch(rate)
	for b.Loop() {
		s.Reset(rate)
		s.Add(samples)
		s.Print()
	}
}
