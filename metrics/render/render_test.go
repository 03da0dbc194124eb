package render_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/metrics/render"
)

const markup = "<script>&\x1b[31m"

// result has a missing clip, a class without references, and more classes than the picture has colours.
func result(t *testing.T) render.Result {
	t.Helper()
	s := &metrics.Scores{Classes: []string{"unheard", markup}, Edges: []float64{0, 1, 2}, Values: [][]float64{{0, 0}, {0, 0}}}
	events := []metrics.Event{{Onset: 0, Offset: 1, Label: markup}}
	for i := range 15 {
		s.Classes, s.Values = append(s.Classes, fmt.Sprint("class", i)), append(s.Values, []float64{0.9, 0.1})
		events = append(events, metrics.Event{Onset: 0, Offset: 1, Label: fmt.Sprint("class", i)})
	}
	truth, scores := metrics.Events{"b": nil}, map[string]*metrics.Scores{}
	for i := range metrics.FewestToResample {
		truth[fmt.Sprint(i)], scores[fmt.Sprint(i)] = events, s
	}
	r, err := metrics.EvaluateScores(metrics.Truth{Events: truth}, scores, metrics.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	differences, err := metrics.Compare(r, r, 10, 1)
	if err != nil {
		t.Fatal(err)
	}
	return render.Result{Report: r, Intervals: r.Bootstrap(10, 1), Other: r, Differences: differences}
}

func TestTextHasCoverageBesideEachHeadline(t *testing.T) {
	var out strings.Builder
	if err := render.Text(&out, result(t), true); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"event_f1 0.9375 0.9375 to 0.9375 20 of 21 clips", "psds1 0.6954 +0.0000", "by segment references"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
	if strings.Contains(text, "\x1b") || strings.Contains(text, "NaN") {
		t.Errorf("a control character or NaN in %q", text)
	}
}

func TestJSONHasNullForWhatIsUndefined(t *testing.T) {
	var out bytes.Buffer
	var got struct {
		EventF1  float64 `json:"event_f1"`
		Coverage struct {
			Missing []string `json:"missing_clips"`
		}
		Details struct {
			PSDS1 struct {
				PerClass map[string]any `json:"per_class"`
			}
		}
	}
	if err := render.JSON(&out, result(t)); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	unheard, listed := got.Details.PSDS1.PerClass["unheard"]
	if got.EventF1 != 15./16 || !slices.Equal(got.Coverage.Missing, []string{"b"}) || !listed || unheard != nil {
		t.Errorf("got %+v", got)
	}
}

func TestPictureKeepsNamesAsText(t *testing.T) {
	var out bytes.Buffer
	var picture struct {
		Labels []string `xml:"g>text"`
	}
	r := result(t).Report
	r.Classes[15] = strings.Repeat("猫", 20)
	if err := render.PSDROC(&out, r); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &picture); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"<script>&\ufffd[31m", strings.Repeat("猫", 13) + "…", "4 with higher scores", "psds1 = 0.6954"} {
		if !slices.Contains(picture.Labels, want) {
			t.Errorf("no %q in %q", want, picture.Labels)
		}
	}
}
