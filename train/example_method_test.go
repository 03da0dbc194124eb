package train_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/synth"
	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/method"
)

// piModel (Laine and Aila, 2017) makes the student agree with itself on two views of each clip:
//
//	loss = L_sup + r(t)·MSE(f(x), f(x′))
func piModel(s *method.Step) {
	first, second := s.StrongView(), s.StrongView()
	a, b := s.RunStudent(first.Features), s.RunStudent(second.Features)
	s.Supervise(a, s.LabelsOf(first))
	s.MinimiseRamped("agreement", 1, method.Distance(a, b))
}

func init() { method.Register("pi-model", method.Method{Record: piModel}) }

// A method that a program registers is chosen by name, like those that are built in.
func Example_ownMethod() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	data, run := filepath.Join(dir, "data"), filepath.Join(dir, "run")
	check(synth.Write(ctx, data, synth.Builtin(), synth.Options{Seed: 1, Seconds: 1, Strong: 8, Unlabeled: 4}))

	config, err := train.Preset(train.DefaultPreset)
	check(err)
	config.Data = train.Data{Folder: data, Cache: filepath.Join(dir, "cache")}
	config.Method, config.Model, config.ClipSeconds, config.Batch, config.Steps = "pi-model", "efficrnn-tiny", 1, []int{2, 0, 2}, 4
	last, err := train.Run(ctx, config, run, cpu.New(), io.Discard)
	check(err)

	trained, err := model.Load(run)
	check(err)
	fmt.Println("steps:", trained.Steps)
	for _, name := range slices.Sorted(maps.Keys(last.Losses)) {
		fmt.Println(name, "is above 0:", last.Losses[name] > 0)
	}
	// Output:
	// steps: 4
	// agreement is above 0: true
	// supervised is above 0: true
}
