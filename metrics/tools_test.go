package metrics_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

// departure is a place where docs/metrics.md says that the answer differs from a Python tool's.
type departure struct {
	figures string  // a pattern for the figures that follow from it
	instead answers // what must come out
}

var departures = map[string][]departure{
	"desed-student": {
		{ // one Dishes detection lies exactly on a collar
			`sed_eval/event/(counts/(tp|deletions|insertions)|m[ai]cro_.*|error_rate|per_class/Dishes/(tp|f1|error_rate))`,
			answers{"sed_eval/event/per_class/Dishes/tp": 100, "sed_eval/event/counts/tp": 1544},
		},
		{ // one Cat event lies exactly on 0.7; sed_scores_eval gives the same PSDS for these detections
			`psds_eval/psds1/(value|per_class/Cat|counts/0\.(5[579]|6.|7[135])/tp/2)`,
			answers{"psds_eval/psds1/value": 0.334486},
		},
		{ // one Frying detection lies exactly on the cross-trigger criterion
			`psds_eval/psds2/(per_class/Frying|counts/0\.2[13]/ct/6)`,
			answers{"psds_eval/psds2/counts/0.21/ct/6": 191, "psds_eval/psds2/counts/0.23/ct/6": 204},
		},
	},
	"office": {
		{ // two knocks overlap
			`sed_eval/event/(counts/(n_ref|deletions)|(macro_)?error_rate|micro_(f1|recall)|per_class/knock/(n_ref|error_rate))`,
			answers{"sed_eval/event/per_class/knock/n_ref": 5},
		},
		{ // three of 15 classes are never detected
			`sed_eval/segment/(macro_f1|per_class/(mouse|phone|switch)/f1)`,
			answers{"sed_eval/segment/macro_f1": 0.433423633 * 12 / 15},
		},
	},
	"generated-long": {{ // two thresholds give exactly 0.8, and the higher wins
		`sed_scores_eval/raw/segment_best/(micro_f1|per_class/door/(tp|fp|threshold))`,
		answers{"sed_scores_eval/raw/segment_best/per_class/door/tp": 50, "sed_scores_eval/raw/segment_best/per_class/door/f1": 0.8},
	}},
	"desed-student-levels": nil, "psds-example": nil, "dcase2023-real-scores": nil, "generated-scores": nil,

	"edge/01-no-detections": {{`sed_eval/segment/.*(f1|precision)`, answers{"sed_eval/segment/macro_f1": 0, "sed_eval/segment/micro_f1": 0}}},
	"edge/03-overlapping-truth": {{`sed_eval/event/.*`, answers{
		"sed_eval/event/macro_f1": 1, "sed_eval/event/counts/n_ref": 2, "psds_eval/psds1/value": 1, "sed_scores_eval/raw/psds1/value": 1,
	}}},
	"edge/04-collar-tie":  {{`sed_eval/event/.*`, answers{"sed_eval/event/macro_f1": 1, "sed_eval/event/counts/tp": 5}}},
	"edge/05-dtc-gtc-tie": {{`psds_eval/(intersection|psds1)/.*`, answers{"psds_eval/intersection/macro_f1": 1, "psds_eval/psds1/per_class/Dog": 2. / 3}}},
	"edge/06-class-absent-from-truth": {{`sed_eval/.*/(macro_|Bird/)error_rate`, answers{
		"sed_eval/event/macro_error_rate": 0, "sed_eval/segment/macro_error_rate": 0, "sed_scores_eval/raw/psds2/value": 1,
	}}},
	"edge/08-greedy-matching-fails": {{`psds_eval/intersection/.*f1`, answers{"psds_eval/intersection/macro_f1": 0.5}}},
	"edge/09-class-never-hit": {{`(psds_eval/intersection|sed_eval/segment)/(macro_|per_class/.*/)f1`, answers{
		"psds_eval/intersection/macro_f1": 1. / 3, "sed_eval/segment/macro_f1": 1. / 3,
	}}},
	"edge/11-unlisted-clip":  {{``, answers{"sed_scores_eval/raw/psds1/value": 1, "sed_scores_eval/raw/event/macro_f1": 1}}},
	"edge/12-touching-truth": {{``, answers{"sed_scores_eval/raw/intersection/per_class/Dog/tp": 2, "sed_scores_eval/raw/event/macro_f1": 0.5}}},
	"edge/13-duplicate-and-empty-detections": {{`psds_eval/(intersection|psds1)/.*`, answers{
		"psds_eval/intersection/per_class/Dog/tp": 1, "psds_eval/psds1/value": 0.5,
	}}},
	"edge/02-clip-without-events": nil, "edge/07-past-clip-end": nil, "edge/10-cross-triggers": nil,
	"edge/14-split-and-merged": nil, "edge/15-score-ties": nil,
}

func agree(got, want float64) bool {
	return got == want || math.Abs(got-want) <= 1e-6
}

func TestAgreesWithThePythonTools(t *testing.T) {
	for name, differing := range departures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := loadCase(t, name)
			got, want := answers{}, answers{}
			got.addTables(c)
			got.addScores(c)
			for _, tool := range []string{"sed_eval", "psds_eval", "sed_scores_eval"} {
				if figures, ok := c.expected[tool]; ok {
					want.flatten(tool, figures)
				}
			}
			for _, d := range differing {
				pattern := regexp.MustCompile("^(" + d.figures + ")$")
				stillDiffers := d.figures == "" // the tool refused
				maps.DeleteFunc(want, func(path string, value float64) bool {
					stillDiffers = stillDiffers || pattern.MatchString(path) && !agree(got[path], value)
					return pattern.MatchString(path)
				})
				if !stillDiffers {
					t.Errorf("%s agrees with the tools and is no departure", d.figures)
				}
				maps.Copy(want, d.instead)
			}
			for _, path := range slices.Sorted(maps.Keys(want)) {
				value, computed := got[path]
				bothUndefined := math.IsNaN(value) && math.IsNaN(want[path])
				if !strings.HasSuffix(path, "unstable_sort_value") && (!computed || !agree(value, want[path]) && !bothUndefined) {
					t.Errorf("%s = %v (computed: %v), want %v", path, value, computed, want[path])
				}
			}
		})
	}
}

func TestFindsThePublishedBoxes(t *testing.T) {
	c := loadCase(t, "dcase2023-real-scores")
	scores := c.scores()
	for _, name := range []string{"csebb_0.48_abs0.2", "csebb_0.64_rel2"} {
		post := metrics.PostProcessing{Default: caseRules[name]}
		rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(c.dir, "expected_"+name+".tsv"))))), "\n")
		for _, row := range rows[1:] {
			var file string
			var box metrics.Event
			var confidence float64
			must(fmt.Sscan(row, &file, &box.Onset, &box.Offset, &box.Label, &confidence))
			s := scores[file]
			if !slices.ContainsFunc(post.Events(s), func(e metrics.Event) bool {
				return e.Label == box.Label && agree(e.Onset, box.Onset) && agree(e.Offset, box.Offset)
			}) {
				t.Fatalf("%s: no box %v in %s", name, box, file)
			}
			filtered := post.Apply(s)
			frame := slices.IndexFunc(filtered.Edges, func(edge float64) bool { return agree(edge, box.Onset) })
			if got := filtered.Values[slices.Index(s.Classes, box.Label)][frame]; !agree(got, confidence) {
				t.Errorf("%s: box %v in %s has confidence %v, want %v", name, box, file, got, confidence)
			}
		}
	}
}
