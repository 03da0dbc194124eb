package metrics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// MedianGrid lists median filters from 1 to 41 frames, for Tune.
func MedianGrid() []Rule {
	var grid []Rule
	for _, frames := range []int{1, 3, 5, 7, 11, 15, 21, 29, 41} {
		grid = append(grid, Rule{Median: frames})
	}
	return grid
}

// BoxGrid lists the 18 cSEBB settings that the method's authors search, for Tune.
func BoxGrid() []Rule {
	var grid []Rule
	for _, step := range []float64{0.32, 0.48, 0.64} {
		for _, b := range []Boxes{{Abs: 0.15}, {Abs: 0.2}, {Abs: 0.3}, {Rel: 1.5}, {Rel: 2}, {Rel: 3}} {
			b.Step = step
			grid = append(grid, Rule{Boxes: b})
		}
	}
	return grid
}

// Tune chooses a rule for each class: the first filter of the grid that gives the class its highest value of the
// metric, which is one of the F1 scores or a scenario of o. The threshold is the best for that F1. A PSDS needs none,
// so there it is the best for intersection F1 under the scenario's criteria.
//
// A class without references, or one that is never hit, keeps its rule from o.PostProcessing. The result
// remembers the clips, so that a later report can say how many of its own were tuned on.
func Tune(truth Truth, scores map[string]*Scores, metric string, grid []Rule, o Options) (PostProcessing, error) {
	e, err := evaluationOfScores(truth, scores, o)
	if err != nil {
		return PostProcessing{}, err
	}
	t, err := newTuner(e.testSet, metric, grid, o)
	if err != nil {
		return PostProcessing{}, err
	}
	tuned := PostProcessing{Default: o.PostProcessing.Default, Classes: map[string]Rule{}, Tuned: newTuning(metric, e.testSet, truth)}
	maps.Copy(tuned.Classes, o.PostProcessing.Classes)
	for class, tracks := range e.tracks(scores) {
		if label := e.classes[class]; tracks != nil {
			tuned.Classes[label] = t.choose(int32(class), tracks, o.PostProcessing.Rule(label))
		}
	}
	return tuned, nil
}

type tuner struct {
	*testSet
	*measure
	grid     []Rule
	scenario *Scenario // nil when an F1 is tuned
	costs    func(class int) falseCosts
	sorter   radixSorter
	filters  []filterCache // by clip
	trees    treeBuilder
}

// TunableMetrics lists the names that Tune accepts.
func (o Options) TunableMetrics() []string {
	var names []string
	for _, s := range o.Scenarios {
		names = append(names, s.Name)
	}
	return append(names, familyNames[:]...)
}

func newTuner(set *testSet, metric string, grid []Rule, o Options) (*tuner, error) {
	for _, rule := range grid {
		if err := rule.validate(); err != nil {
			return nil, err
		}
	}
	t := &tuner{testSet: set, grid: grid, filters: make([]filterCache, len(set.clips))}
	switch i := slices.Index(o.TunableMetrics(), metric); {
	case i < 0:
		return nil, fmt.Errorf("cannot tune for %q; choose from %s", metric, strings.Join(o.TunableMetrics(), ", "))
	case i < len(o.Scenarios):
		t.scenario, t.costs = &o.Scenarios[i], set.exposure.falseCosts(o.Scenarios[i], set.once())
		t.measure = newMeasure(set, &intersectionCounter{Intersection: t.scenario.Intersection})
	default:
		t.measure = newMeasure(set, o.counters(false)[i-len(o.Scenarios)])
	}
	return t, nil
}

// choose takes one track for each clip.
func (t *tuner) choose(class int32, tracks []track, chosen Rule) Rule {
	tally := t.measure.classes[class]
	if len(tally.references) == 0 {
		return chosen
	}
	w := t.once()
	for i := range t.filters {
		t.filters[i].step = 0
	}
	var highest, highestF1 float64
	for _, rule := range t.candidates(chosen) {
		tally.changes = tally.changes[:0]
		for i, clipTrack := range tracks {
			t.count(&tally, &t.clips[i], class, t.trees.build(t.clips[i].masks[class].cut(t.filters[i].apply(rule, clipTrack)).levelled(rule.Extent)))
		}
		tally.finish(&t.sorter)
		best, counts := tally.bestPoint(w)
		f1 := counts.rates(0).F1
		value := f1
		if s := t.scenario; s != nil {
			value = tally.psdROC(w, t.costs(int(class)), s.MaxEFPR).meanHeight(s.MaxEFPR)
		}
		// On a few minutes of audio a class's PSDS is often 0 whatever the filter; F1 then decides.
		if value > highest || highest == 0 && f1 > highestF1 {
			chosen, highest, highestF1 = rule, value, f1
			if chosen.Threshold = best.midway(); math.IsInf(chosen.Threshold, -1) {
				chosen.Threshold = best.score - math.Abs(best.score)/2 - math.SmallestNonzeroFloat32
			}
		}
	}
	return chosen
}

// candidates adds to the grid its medians with the class's present extent. A PSDS ignores that, so it cannot choose it.
func (t *tuner) candidates(present Rule) []Rule {
	rules := slices.Clone(t.grid)
	for _, rule := range t.grid {
		if rule.Extent = present.Extent; rule.Extent > 0 && t.scenario == nil && rule.Boxes == (Boxes{}) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// filterCache filters one track, reusing the candidate boxes while the step stays the same.
type filterCache struct {
	step      float64
	stretches []stretch
	boxes     track
}

func (f *filterCache) apply(rule Rule, t track) track {
	if rule.Boxes == (Boxes{}) {
		return rule.filter(t)
	}
	if f.step != rule.Boxes.Step {
		f.step, f.stretches = rule.Boxes.Step, findCandidates(f.stretches[:0], t, rule.Boxes.Step)
	}
	f.boxes = rule.Boxes.merge(f.boxes, f.stretches)
	return f.boxes
}
