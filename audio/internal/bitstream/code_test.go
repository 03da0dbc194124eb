package bitstream

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func identity(word int) uint32 { return uint32(word) }

// readerOf takes a text of zeros and ones.
func readerOf(text string) *Reader {
	var data []byte
	for ; text != ""; text = text[min(8, len(text)):] {
		b, _ := strconv.ParseUint((text + "0000000")[:8], 2, 8)
		data = append(data, byte(b))
	}
	r := new(Reader)
	r.Reset(data)
	return r
}

// lowestFree searches for the first word that neither starts with one that is taken, nor is the start of one.
func lowestFree(taken []string, start string, length int) string {
	switch {
	case slices.Contains(taken, start):
		return ""
	case !slices.ContainsFunc(taken, func(word string) bool { return strings.HasPrefix(word, start) }):
		return start + strings.Repeat("0", length-len(start))
	case len(start) == length:
		return ""
	}
	if word := lowestFree(taken, start+"0", length); word != "" {
		return word
	}
	return lowestFree(taken, start+"1", length)
}

func TestCodesAgreeWithASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var lengths []uint8
		var words []string
		for len(words) < 30 {
			length := 1 + random.IntN(longestWord)
			word := lowestFree(words, "", length)
			if word != "" {
				lengths, words = append(lengths, uint8(length)), append(words, word)
			} else if _, err := NewCode(append(lengths, uint8(length)), identity); err == nil {
				t.Fatalf("a word of %d bits fits beside %v", length, words)
			} else if length == longestWord {
				break
			}
		}
		code, err := NewCode(lengths, identity)
		if err != nil {
			t.Fatal(err)
		}
		r := readerOf(strings.Join(words, ""))
		for i, ahead := 0, r.At(0); i < len(words); i++ {
			value, length := code.Lookup(ahead)
			if ahead = r.After(r.Position, length); int(value) != i || r.Symbol(code) != i {
				t.Fatalf("word %d of %v is read as %d", i, words, value)
			}
		}
	}
}

func TestZerosFollowTheEnd(t *testing.T) {
	r := readerOf("10111111")
	if a, b := r.Signed(3), r.Read(5); a != -3 || b != 31 || r.IsPastEnd() {
		t.Errorf("got %d and %d", a, b)
	}
	if r.Read(32) != 0 || r.At(1<<20) != 0 || !r.IsPastEnd() {
		t.Error("there is more after the end")
	}
}
