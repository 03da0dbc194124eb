package labels

import (
	"errors"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/metrics"
)

var owl, fox = metrics.Event{Onset: 0.5, Offset: 1.25, Label: "owl"}, metrics.Event{Onset: 2, Offset: 3, Label: "fox"}

func TestFormatsWriteWholeAndLiveRecordings(t *testing.T) {
	const (
		owlJSON, foxJSON = `{"onset":0.5,"offset":1.25,"label":"owl"}`, `{"onset":2,"offset":3,"label":"fox"}`
		ravenHeader      = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
		jsonStart        = "[\n" + `{"filename":"a","events":[`
		jsonEnd          = "]},\n" + `{"filename":"b","events":[]}` + "\n]\n"
	)
	for name, want := range map[string]struct{ whole, live string }{
		"tsv":      {whole: eventHeader + "a\t0.500\t1.250\towl\na\t2.000\t3.000\tfox\nb\t\t\t\n"},
		"CSV":      {whole: "filename,onset,offset,event_label\na,0.500,1.250,owl\na,2.000,3.000,fox\nb,,,\n"},
		"json":     {jsonStart + owlJSON + "," + foxJSON + jsonEnd, jsonStart + "\n" + owlJSON + "\n," + foxJSON + "\n" + jsonEnd},
		"audacity": {whole: "0.500000\t1.250000\towl\n2.000000\t3.000000\tfox\n"},
		"raven": {whole: ravenHeader + "1\tSpectrogram 1\t1\t0.500000\t1.250000\t0.0\t4000.0\towl\n" +
			"2\tSpectrogram 1\t1\t2.000000\t3.000000\t0.0\t4000.0\tfox\n"},
	} {
		format, ok := FormatNamed(name)
		if !ok {
			t.Fatalf("no format %s", name)
		}
		if want.live == "" {
			want.live = want.whole
		}
		for text, parts := range map[*string][][]metrics.Event{&want.whole: {{owl, fox}}, &want.live: {nil, {owl}, {fox}, nil}} {
			var got strings.Builder
			var err error
			w := format.NewWriter(&got, 8000)
			for i, events := range parts {
				err = errors.Join(err, w.Write("a", events, i == len(parts)-1))
			}
			if err = errors.Join(err, w.Write("b", nil, true), w.Close()); err != nil || got.String() != *text {
				t.Errorf("%s in %d parts: got %q, %v; want %q", name, len(parts), &got, err, *text)
			}
		}
	}
}

func TestClipLabelsListEachClassOnce(t *testing.T) {
	var got strings.Builder
	w := ClipLabels.NewWriter(&got, 0)
	err := errors.Join(w.Write("a", []metrics.Event{owl, fox, owl}, true), w.Write("b", nil, true), w.Close())
	if want := "filename\tevent_labels\na\tfox,owl\nb\t\n"; err != nil || got.String() != want {
		t.Errorf("got %q, %v", &got, err)
	}
}
