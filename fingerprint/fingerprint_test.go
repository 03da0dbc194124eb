package fingerprint

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

const rate = 16000

// hum is forty tones whose levels wander, so that it can be sampled at any rate and from any time.
func hum(seed uint64, rate int, from, seconds float64) []float32 {
	random, samples := rand.New(rand.NewPCG(seed, 1)), make([]float32, int(seconds*float64(rate)))
	for range 40 {
		hz, wander, phase := 100*math.Pow(25, random.Float64()), 0.3+5*random.Float64(), 7*random.Float64()
		for i := range samples {
			t := from + float64(i)/float64(rate)
			samples[i] += float32(0.02 * math.Sin(2*math.Pi*wander*t+phase) * math.Sin(2*math.Pi*hz*t))
		}
	}
	return samples
}

func noise(seed uint64, samples int) []float32 {
	random, all := rand.New(rand.NewPCG(seed, 2)), make([]float32, samples)
	for i := range all {
		all[i] = float32(0.1 * random.NormFloat64())
	}
	return all
}

func mix(a []float32, gain float32, b []float32, at int) []float32 {
	a = slices.Clone(a)
	for i, x := range b {
		a[at+i] += gain * x
	}
	return a
}

func sketch(samples []float32, rate int) *Sketch {
	s := NewSketch(rate)
	s.Add(samples)
	return s
}

func knows(original, other *Sketch) bool {
	return NewIndex(new(Memory).With([]Print{original.Print()}).Prints()).Has(other)
}

func TestCopiesAreFoundEitherWay(t *testing.T) {
	samples := hum(1, rate, 0, 10)
	original := sketch(samples, rate)
	for name, other := range map[string]*Sketch{
		"quieter and inverted": sketch(mix(make([]float32, len(samples)), -0.03, samples, 0), rate),
		"at 8 kHz":             sketch(hum(1, 8000, 0, 10), 8000),
		"at 22.05 kHz":         sketch(hum(1, 22050, 0, 10), 22050),
		"noisier":              sketch(mix(samples, 0.05, noise(1, len(samples)), 0), rate),
		"delayed":              sketch(append(make([]float32, 1105), samples...), rate),
		"trimmed":              sketch(samples[5003:len(samples)-777], rate),
		"a piece":              sketch(samples[31_111:][:6*rate], rate),
	} {
		if !knows(original, other) || !knows(other, original) {
			t.Errorf("%s: found %t, and the other way %t", name, knows(original, other), knows(other, original))
		}
	}
	if !knows(sketch(samples[40_040:][:3*rate], rate), original) {
		t.Error("a piece that was learnt is not found in its recording")
	}
}

func TestOtherRecordingsAreNoCopies(t *testing.T) {
	bed, call, silence := noise(1, 10*rate), hum(1, rate, 0, 0.5), make([]float32, 10*rate)
	recordings := [][]float32{
		nil, {1}, silence, silence[:rate], noise(2, 100), noise(2, 100), slices.Repeat([]float32{0.5}, rate), slices.Repeat([]float32{0.25}, rate),
		mix(bed, 3, call, rate), mix(bed, 3, call, 7*rate), mix(noise(3, 10*rate), 3, call, rate), // soundscapes that share sounds
		mix(silence, 1, call, rate), mix(silence, 1, call, 5*rate),
	}
	for seed := range uint64(200) {
		recordings = append(recordings, noise(10+seed, rate/4+int(seed)*100))
	}
	var sketches []*Sketch
	var prints []Print
	for _, samples := range recordings {
		s := sketch(samples, rate)
		sketches, prints = append(sketches, s), append(prints, s.Print())
	}
	index := NewIndex(prints)
	for i, s := range sketches {
		if found := slices.Collect(index.Find(s)); len(prints[i].Frames) > 0 && !slices.Equal(found, []int{i}) || len(prints[i].Frames) == 0 && found != nil {
			t.Errorf("recording %d matches %v", i, found)
		}
	}
}

func TestAPrintDoesNotDependOnTheBlocks(t *testing.T) {
	for _, rate := range []int{100, 2000, 22050, 384_000} {
		samples, inBlocks := noise(1, 3*rate), NewSketch(rate)
		for block := range slices.Chunk(samples, 37) {
			inBlocks.Add(block)
		}
		if want := sketch(samples, rate).Print(); len(want.Frames) == 0 || !reflect.DeepEqual(inBlocks.Print(), want) {
			t.Errorf("at %d Hz the print is empty or differs", rate)
		}
	}
}

func TestAFullMemoryKeepsTheStartOfEachRecording(t *testing.T) {
	s, long := sketch(noise(1, 30*rate), rate), Print{Scale: coarsest, Frames: make([]uint8, 3*maxMemory)}
	m := new(Memory).With([]Print{long, s.Print()})
	if len(m.Packed) > maxMemory+8 || !NewIndex(m.Prints()).Has(s) {
		t.Errorf("%d bytes hold %d prints", len(m.Packed), len(m.Prints()))
	}
}

func FuzzMemory(f *testing.F) {
	s := sketch(noise(1, rate), rate)
	f.Add(pack([]Print{s.Print(), {Scale: 1, Frames: []uint8{1, 2, 3}}}))
	f.Fuzz(func(t *testing.T, packed []byte) {
		once := (&Memory{Packed: packed}).With(nil)
		if NewIndex(once.Prints()).Has(s); !reflect.DeepEqual(once, once.With(nil)) {
			t.Error("packing again changes a memory")
		}
	})
}
