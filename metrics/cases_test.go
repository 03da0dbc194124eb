package metrics_test

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

// casesDir holds inputs with the answers of sed_eval, psds_eval and sed_scores_eval.
const casesDir = "../../shared/metric-cases"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type toolCase struct {
	dir      string
	truth    metrics.Truth
	expected map[string]any
}

func loadCase(tb testing.TB, name string) toolCase {
	tb.Helper()
	c := toolCase{dir: filepath.Join(casesDir, name)}
	text, err := os.ReadFile(filepath.Join(c.dir, "expected.json"))
	if err != nil {
		tb.Skipf("the Python tools' answers are absent: %v", err)
	}
	if err := json.Unmarshal(text, &c.expected); err != nil {
		tb.Fatal(err)
	}
	if archive, err := os.Open(filepath.Join(c.dir, "data.tar.gz")); err == nil {
		c.dir = tb.TempDir()
		if err := errors.Join(unpack(archive, c.dir), archive.Close()); err != nil {
			tb.Fatal(err)
		}
	}
	c.truth.Events = must(labels.ReadEvents(filepath.Join(c.dir, "ground_truth.tsv")))
	if name != "office" {
		c.truth.Durations = must(labels.ReadDurations(filepath.Join(c.dir, "durations.tsv")))
	}
	return c
}

func unpack(archive io.Reader, dir string) error {
	for files := tar.NewReader(must(gzip.NewReader(archive))); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			path := filepath.Join(dir, must(filepath.Localize(strings.TrimPrefix(header.Name, "./"))))
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, must(io.ReadAll(files)), 0o600))
		}
		if err != nil {
			return err
		}
	}
}

// tables returns the paths of a folder's tables by their names without the extension.
func (c toolCase) tables(folder string) map[string]string {
	paths := map[string]string{}
	for _, path := range must(filepath.Glob(filepath.Join(c.dir, folder, "*.tsv"))) {
		paths[strings.TrimSuffix(filepath.Base(path), ".tsv")] = path
	}
	return paths
}

func (c toolCase) scores() map[string]*metrics.Scores {
	scores := map[string]*metrics.Scores{}
	for clip, path := range c.tables("scores") {
		scores[clip+".wav"] = must(labels.ReadScores(path))
	}
	return scores
}

// answers holds figures by their path in expected.json.
type answers map[string]float64

func (a answers) flatten(path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			a.flatten(strings.TrimPrefix(path+"/"+key, "/"), child)
		}
	case []any:
		for i, child := range v {
			a.flatten(fmt.Sprint(path, "/", i), child)
		}
	case float64:
		a[path] = v
	case nil:
		a[path] = math.NaN()
	case string:
		if number, err := strconv.ParseFloat(v, 64); err == nil {
			a[path] = number
		}
	}
}

func (a answers) addF(path string, f *metrics.FScore) {
	s := float64(f.Substitutions)
	a.flatten(path, map[string]any{
		"macro_f1": f.Macro.F1, "micro_f1": f.Micro.F1, "micro_precision": f.Micro.Precision, "micro_recall": f.Micro.Recall,
		"error_rate": f.Micro.ErrorRate, "macro_error_rate": f.Macro.ErrorRate,
		"counts/substitutions": s, "counts/deletions": float64(f.Total.References-f.Total.TP) - s, "counts/insertions": float64(f.Total.FP) - s,
	})
	addCounts := func(path string, c metrics.Counts) {
		a.flatten(path, map[string]any{"tp": float64(c.TP), "fp": float64(c.FP), "n_sys": float64(c.TP + c.FP), "n_ref": float64(c.References)})
	}
	addCounts(path+"/counts", f.Total)
	for _, c := range f.PerClass {
		addCounts(path+"/per_class/"+c.Class, c.Counts)
		a.flatten(path+"/per_class/"+c.Class, map[string]any{"f1": c.F1, "error_rate": c.ErrorRate, "threshold": c.Threshold})
	}
}

func (a answers) addMean(path string, classes []string, m metrics.Mean) {
	a[path+"/value"] = m.Value
	for i, class := range classes {
		a[path+"/per_class/"+class] = m.PerClass[i]
	}
}

func (a answers) addPSDS(path string, r *metrics.Report) {
	for _, p := range r.PSDS {
		a.addMean(path+"/"+p.Scenario.Name, r.Classes, metrics.Mean{Value: p.Value, PerClass: p.PerClass})
	}
}

func caseOptions() metrics.Options {
	o := metrics.DefaultOptions()
	o.Scenarios = append(o.Scenarios, metrics.Scenario{Name: "psds_paper_default", Intersection: o.Intersection, MaxEFPR: 100})
	return o
}

func (a answers) addTables(c toolCase) {
	if detected, err := labels.ReadEvents(filepath.Join(c.dir, "detections.tsv")); err == nil {
		r := must(metrics.EvaluateEvents(c.truth, detected, caseOptions()))
		a.addF("sed_eval/event", r.Event)
		a.addF("sed_eval/segment", r.Segment)
		a.addF("psds_eval/intersection", r.Intersection)
	}
	var points []metrics.OperatingPoint
	for name, path := range c.tables("operating_points") {
		events := must(labels.ReadEvents(path))
		points = append(points, metrics.OperatingPoint{Threshold: must(strconv.ParseFloat(name, 64)), Events: events})
		for _, s := range caseOptions().Scenarios {
			for kind, counts := range metrics.IntersectionCounts(c.truth, events, s.Intersection) {
				a.flatten(fmt.Sprintf("psds_eval/%s/counts/%s/%s", s.Name, name, kind), counts)
			}
		}
	}
	if points != nil {
		a.addPSDS("psds_eval", must(metrics.EvaluateOperatingPoints(c.truth, points, caseOptions())))
	}
}

var caseRules = map[string]metrics.Rule{
	"median7": {Median: 7}, "median7_segment_mean": {Median: 7}, "median_0.5s": {MedianSeconds: 0.5},
	"csebb_0.48_abs0.2": {Boxes: metrics.Boxes{Step: 0.48, Abs: 0.2}}, "csebb_0.64_rel2": {Boxes: metrics.Boxes{Step: 0.64, Rel: 2}},
}

func (a answers) addScores(c toolCase) {
	variants, _ := c.expected["sed_scores_eval"].(map[string]any)
	scores := c.scores()
	for name := range variants {
		path, o := "sed_scores_eval/"+name, caseOptions()
		o.PostProcessing.Default, o.SegmentMean = caseRules[name], strings.HasSuffix(name, "segment_mean")
		if name == "csebb_tuned" {
			o.PostProcessing = must(metrics.Tune(c.truth, scores, "psds1", metrics.BoxGrid(), o))
			for class, rule := range o.PostProcessing.Classes {
				limit := func(x float64) float64 { return cmp.Or(x, math.Inf(1)) }
				a.flatten(path+"/chosen/"+class, map[string]any{"step": rule.Boxes.Step, "abs": limit(rule.Boxes.Abs), "rel": limit(rule.Boxes.Rel)})
			}
		} else if o.PostProcessing.Default.Boxes.Step > 0 {
			for _, s := range scores {
				a[path+"/boxes"] += float64(len(metrics.PostProcessing{Default: metrics.Rule{Boxes: caseRules[name].Boxes, Threshold: -1}}.Events(s)))
			}
		}
		o.PostProcessing.Default.Threshold = 0.5
		r := must(metrics.EvaluateScores(c.truth, scores, o))
		a.addPSDS(path, r)
		for key, f := range map[string]*metrics.FScore{
			"event": r.Event, "segment": r.Segment, "intersection": r.Intersection,
			"event_best": r.BestEvent, "segment_best": r.BestSegment, "intersection_best": r.BestIntersection,
		} {
			a.addF(path+"/"+key, f)
		}
		for key, m := range map[string]metrics.Mean{"mauc": r.AUC.Full, "mpauc": r.AUC.Partial, "mpauc_staircase": r.AUC.Staircase, "mpauc_mcclish": r.AUC.McClish} {
			a.addMean(path+"/"+key, r.Classes, m)
		}
	}
}
