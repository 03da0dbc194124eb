package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/train/method"
	"github.com/resct/resct-gpu/train/rundir"
)

func TestInspectionShowsEachMethodsViews(t *testing.T) {
	c, random := paper(), rand.New(rand.NewPCG(1, 1))
	c.Model, c.ClipSeconds, c.Batch = "efficrnn-tiny", 1, []int{1, 0, 1}
	clip, samples := dataset.Clip{Samples: make([]int16, 16000), Gain: 0x1p-15}, make([]float32, 16000)
	for i := range samples {
		clip.Samples[i] = int16(random.IntN(i + 1))
		samples[i] = clip.Gain * float32(clip.Samples[i])
	}
	want, err := c.Spec().Features.Compute(audio.Mono(samples, 16000), cpu.New())
	if err != nil {
		t.Fatal(err)
	}
	isReference := func(v View) bool {
		return v.Features.Shape().Eq(want.Shape()) &&
			slices.EqualFunc(v.Features.Float32s(), want.Float32s(), func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 })
	}
	set := &dataset.Set{Classes: []string{"hiss"}, Strong: []dataset.Clip{clip}, Unlabeled: []dataset.Clip{clip}}
	for _, c.Method = range method.Names() {
		views, err := (&Inspection{Summary: rundir.Summary{Config: c}}).Views(set, clip, 5, cpu.New())
		if err != nil {
			t.Fatal(err)
		}
		var plain []bool
		for _, v := range views {
			plain = append(plain, isReference(v))
		}
		if c.Method == "pi-model" { // the example's
			continue
		}
		if !slices.Contains([]string{"resct", "fixmatch", "uda", "self-training"}, c.Method) {
			if !slices.Equal(plain, []bool{true, true}) {
				t.Errorf("%s: the views equal the reference: %v", c.Method, plain)
			}
		} else if !slices.Equal(plain, []bool{true, false, false}) || views[1].Window == views[0].Window || views[2].Window != views[0].Window {
			t.Errorf("%s: the views equal the reference: %v", c.Method, plain)
		}
	}
}
