package mp3

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTablesAreWhole(t *testing.T) {
	for i, words := range huffmanWords {
		space, digits := 0.0, map[string]bool{}
		for ; words != ""; words = words[3:] {
			space, digits[words[1:3]] = space+math.Exp2(-float64(words[0]-'a'+1)), true
		}
		if len(digits) > 0 && (space != 1 || 3*len(digits) != len(huffmanWords[i]) || theBooks().codes[i] == nil) {
			t.Errorf("code %d has %d different words, which fill %g of its tree", i, len(digits), space)
		}
	}
	for rate, layouts := range layoutsFor {
		for _, l := range layouts() {
			places := map[uint16]bool{}
			for _, x := range l.lines {
				places[x.place] = true
			}
			if len(places) != lines || l.starts[len(l.starts)-1] != lines {
				t.Errorf("at %d Hz, shape %d has %d places for %d lines", rate, l.shape, len(places), l.starts[len(l.starts)-1])
			}
		}
	}
}

// Random frames reach what no encoder at hand writes, such as mixed blocks and changes between mono and stereo.
func TestOnlyTheHistoryMatters(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		first := Header(0xffe39000 | []uint32{mpeg1, mpeg2, mpeg25}[random.IntN(3)]<<19 | random.Uint32N(3)<<10 | random.Uint32N(256))
		out := [][]float32{make([]float32, first.Samples()), make([]float32, first.Samples())}[:first.Channels()]
		whole := NewDecoder(first)
		var frames [][]byte
		for len(frames) < 4 {
			frame := []byte{0xff, byte(first >> 16), byte(first >> 8)}
			for len(frame) < first.Size() {
				frame = append(frame, byte(random.Uint32()))
			}
			if whole.Decode(out, frame) == nil {
				frames = append(frames, frame)
			}
		}
		want, late := slices.Concat(out...), NewDecoder(first)
		for _, frame := range frames[len(frames)-1-first.History():] {
			if err := late.Decode(out, frame); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(slices.Concat(out...), want) { // which NaN fails too
			t.Fatalf("a decoder that starts late gives other samples for %x", frames)
		}
	}
}
