package metrics

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPassingOverTheTailChangesNoCurve(t *testing.T) {
	const clips, trials = 6, 2000
	random, shortened := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var whole classTally
		var counts [clips]hits
		for step := range 60 {
			clip, now := random.Int32N(clips), hits{tp: random.Int32N(int32(1 + step/10)), fp: random.Int32N(5)}
			score := -float64(step / 2)
			whole.add(change{score: score, clip: clip, hits: hits{now.tp - counts[clip].tp, now.fp - counts[clip].fp}})
			whole.add(change{score: score, clip: clip, hits: hits{fp: random.Int32N(2)}, crossed: 1})
			counts[clip] = now
		}
		for clip := range int32(clips) {
			whole.references = appendCount(whole.references, clip, 5)
		}
		limit, w, costs := 8*random.Float64(), drawClips(clips, random), falseCosts{1, []float64{0.01}}
		cut := whole
		cut.findTail(clips, limit)
		shortened += int(oneIf(len(cut.head(w, limit).changes) < len(whole.changes)))
		if got, want := cut.psdROC(w, costs, limit), whole.psdROC(w, costs, limit); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	if shortened < trials/4 {
		t.Errorf("only %d of %d tallies were shortened", shortened, trials)
	}
}
