package labels

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

// BenchmarkReadScores reads what detect writes for one of DESED's clips.
func BenchmarkReadScores(b *testing.B) {
	const frames, classes = 156, 10
	s, random := &metrics.Scores{Edges: []float64{0}, Values: make([][]float64, classes)}, rand.New(rand.NewPCG(1, 1))
	for frame := range frames {
		s.Edges = append(s.Edges, 0.064*float64(frame+1))
	}
	for c := range classes {
		s.Classes = append(s.Classes, "class"+strconv.Itoa(c))
		for range frames {
			s.Values[c] = append(s.Values[c], float64(random.Float32()*random.Float32()))
		}
	}
	var text strings.Builder
	if err := WriteScores(&text, s); err != nil {
		b.Fatal(err)
	}
	path := save(b, text.String())
	for b.Loop() {
		if _, err := ReadScores(path); err != nil {
			b.Fatal(err)
		}
	}
}

// One quotation mark sends a whole table through the CSV reader, which must see what the plain splitting does.
func TestQuotesChangeNoRowOrFault(t *testing.T) {
	cells := []string{"", " ", "0", "0.5", "0,5", "x", "#", "onset"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var body string
		for range random.IntN(4) {
			for range random.IntN(6) {
				body += cells[random.IntN(len(cells))] + "\t"
			}
			body = strings.TrimSuffix(body, "\t") + "\n"
		}
		read := func(name string) string {
			path := save(t, "filename\tonset\toffset\tlabel\n"+name+"\t0\t1\tdog\n"+body)
			rows, err := ReadEventRows(path)
			return strings.ReplaceAll(fmt.Sprint(rows, err), path, "")
		}
		if plain, quoted := read("a.wav"), read(`"a.wav"`); plain != quoted || !strings.Contains(plain, "dog") {
			t.Fatalf("%q gives %s, but with quotes %s", body, plain, quoted)
		}
	}
}
