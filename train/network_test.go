package train

import (
	"io"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/model/efficrnn"
)

func TestDocumentedFilesGiveTheirNetworks(t *testing.T) {
	c := paper()
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(contents(t, "../docs", "configuration.md"), -1) {
		check(t, c.Decode("example.toml", string(example[1])))
	}
	c.Model = "efficrnn"
	check(t, c.Validate())
	spec, last := c.spec(), efficrnn.Stage{Expansion: 4, Channels: 64, Blocks: 3, Stride: efficrnn.Stride{Time: 1, Frequency: 2}}
	stages := spec.Design.Encoder.(*efficrnn.Encoder).Stages
	if f := spec.Features; f.Rate != 32000 || f.Window != 1024 || f.ClipSamples != 96000 || spec.FrameSamples() != 512 ||
		len(stages) != 3 || stages[2] != last || spec.Design.GRULayers != 1 || spec.Design.GRUUnits != 128 {
		t.Errorf("got %+v", spec)
	}
	again := paper()
	check(t, again.Decode("config.toml", must(c.TOML())(t)))
	if !reflect.DeepEqual(again.spec(), spec) {
		t.Errorf("its own TOML gives %+v", again.spec())
	}
	c.Model = "crnn"
	wantError(t, c.Validate(), "no usable crnn", "describe an EffiCRNN")
}

func TestFineTuningKeepsWhatIsKnown(t *testing.T) {
	c, first := smallRun(t), t.TempDir()
	c.Steps, c.Features, c.Network.GRUUnits = 2, Features{Rate: 32000, Hop: 128}, 16
	must(Run(t.Context(), c, first, cpu.New(), io.Discard))(t)
	trained := must(model.Load(first))(t)

	again := paper()
	again.Data, again.Batch, again.Steps = c.Data, c.Batch, 2
	check(t, again.Set("init", first))
	m := must(again.firstModel([]string{"new", trained.Classes[1]}))(t)
	if m.Features != trained.Features || !slices.Equal(m.Weights["gru.weight_hh_l0"].Float32s(), trained.Weights["gru.weight_hh_l0"].Float32s()) {
		t.Error("the features or the GRU were not taken over")
	}
	got, old := m.Weights["frame.weight"].Float32s(), trained.Weights["frame.weight"].Float32s()
	if !slices.Equal(got[32:], old[32:64]) || slices.Equal(got[:32], old[:32]) {
		t.Error("want the known class's weights at its new place, and fresh ones for the other")
	}

	second := t.TempDir()
	wantLog(t, again, second, "every class is known")
	if got := again.init.describeClasses(m.Classes); got != "these classes are new: new" {
		t.Errorf("got %q", got)
	}
	if _, finished, err := Finished(again, second); !finished || err != nil {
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
