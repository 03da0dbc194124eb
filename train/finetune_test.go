package train

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/config"
	"github.com/resct/resct-gpu/train/rundir"
)

func TestFineTuningKeepsWhatIsKnown(t *testing.T) {
	c, first := smallRun(t), t.TempDir()
	c.Steps, c.Features, c.Network.GRUUnits = 2, config.Features{Rate: 32000, Hop: 128}, 16
	must(Run(t.Context(), c, first, cpu.New(), io.Discard))(t)
	trained := must(model.Load(first))(t)

	again := paper()
	again.Data, again.Batch, again.Steps = c.Data, c.Batch, 2
	check(t, again.Set("init", first))
	m := must(again.FirstModel([]string{"new", trained.Classes[1]}))(t)
	if m.Features != trained.Features || !slices.Equal(m.Weights["gru.weight_hh_l0"].Float32s(), trained.Weights["gru.weight_hh_l0"].Float32s()) {
		t.Error("the features or the GRU were not taken over")
	}
	got, old := m.Weights["frame.weight"].Float32s(), trained.Weights["frame.weight"].Float32s()
	if !slices.Equal(got[32:], old[32:64]) || slices.Equal(got[:32], old[:32]) {
		t.Error("want the known class's weights at its new place, and fresh ones for the other")
	}

	second := t.TempDir()
	wantLog(t, again, second, "every class is known")
	if got := again.DescribeInit(m.Classes); !strings.HasSuffix(got, ", where these classes are new: new") {
		t.Errorf("got %q", got)
	}
	if _, finished, err := rundir.Finished(again, second); !finished || err != nil {
		t.Errorf("the run is not seen as finished: %v", err)
	}
	check(t, again.Set("init", second))
	_, err := Run(t.Context(), again, second, cpu.New(), io.Discard)
	wantError(t, err, "init was the weights")
	again.RobustScaling = true
	wantError(t, again.Validate(), "cannot start from", "robust_scaling = false")
	again.Network.GRUUnits = 32
	wantError(t, again.Validate(), "cannot start from", "cannot change the layers")
}
