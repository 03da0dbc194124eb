package evaluate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/metrics"
)

func TestATruthThatStopsEarlyIsNamed(t *testing.T) {
	rows := "filename\tonset\toffset\tevent_label\n"
	for second := 1; second < 73; second += 3 {
		rows += fmt.Sprintf("a.wav\t%d\t%d\towl\n", second, second+1)
	}
	path := filepath.Join(t.TempDir(), "truth.tsv")
	if err := os.WriteFile(path, []byte(rows), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		rules   dataset.Rules
		seconds float64
		warns   bool
	}{{dataset.Rules{}, 200, true}, {dataset.Rules{}, 75, false}, {dataset.Rules{Rest: dataset.RestAbsent}, 200, false}} {
		var log strings.Builder
		set, err := ReadTruth(t.Context(), path, c.rules, &log)
		if err != nil {
			t.Fatal(err)
		}
		set.Durations = map[string]float64{"a.wav": c.seconds}
		system, err := set.ReadEvents(path)
		if err == nil {
			_, err = set.Score(metrics.DefaultOptions(), system)
		}
		if err != nil || strings.Contains(log.String(), "the labels of a.wav stop at") != c.warns {
			t.Errorf("%+v gave %v and %q", c, err, &log)
		}
	}
}
