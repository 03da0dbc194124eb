package train_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx, backend := context.Background(), cpu.New()

	config, err := train.Preset(train.DefaultPreset)
	check(err)
	config.Model, config.Batch, config.Steps = "efficrnn-tiny", []int{6, 2, 8}, 2000
	config.Data.Parts.Strong = train.Part{Audio: "birds/labelled", Table: "birds/events.tsv"}
	config.Data.Parts.Unlabeled = train.Part{Audio: "birds/archive"}
	_, err = train.Run(ctx, config, "runs/birds", backend, os.Stderr)
	check(err)

	trained, err := model.Load("runs/birds")
	check(err)
	detector, err := detect.New(trained, backend)
	check(err)
	defer detector.Close()
	scores, err := detector.Score(ctx, detect.File("dawn.flac"))
	check(err)
	for _, event := range trained.PostProcessing.Events(scores) {
		fmt.Println(event.Onset, event.Offset, event.Label)
	}
}
