package main

import (
	"encoding/json"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/train"
)

const cpuBenchSteps, gpuBenchSteps = 3, 60

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "time a training step and detection",
		UsageText: "resct-gpu bench [options]",
		Description: "Runs the paper's step on noise, from gathering the batch to updating the teacher, then detects in as\n" +
			"many clips. The first run is not timed.\n\n" +
			"Example:\n  resct-gpu bench --model efficrnn-tiny --batch 6,2,8 --json",
		Flags: []cli.Flag{
			networkFlag(),
			batchFlag(),
			&cli.StringFlag{Name: "steps", Usage: "time `N` steps", DefaultText: fmt.Sprintf("%d on a CPU, %d on a GPU", cpuBenchSteps, gpuBenchSteps)},
			deviceFlag(),
			&cli.BoolFlag{Name: "json", Usage: "print JSON", DisableDefaultText: true},
		},
		Before: noPaths,
		Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	config, err := train.Preset("paper")
	if err != nil {
		return err
	}
	if err := setFromFlags(c, &config, "model", "batch"); err != nil {
		return usageError{err}
	}
	return onDevice(c, func(backend graph.Backend) error {
		steps, err := benchSteps(c, backend)
		if err != nil {
			return err
		}
		speed, err := train.Bench(c.Context, config, steps, backend)
		if err != nil {
			return err
		}
		if c.Bool("json") {
			return json.NewEncoder(c.App.Writer).Encode(speed)
		}
		_, err = fmt.Fprintf(c.App.Writer, "%s on %s\n"+
			"Training   %.4g s a step of %d clips: %.0f clips/s, in %.2f GiB, after %.1f s to start\n"+
			"Detection  %.0f times real time\n",
			speed.Model, speed.Device,
			speed.StepSeconds, speed.Clips, float64(speed.Clips)/speed.StepSeconds, speed.StepMemoryGiB, speed.StartupSeconds,
			speed.TimesRealTime)
		return err
	})
}

func benchSteps(c *cli.Context, backend graph.Backend) (int, error) {
	if c.IsSet("steps") {
		return count(c, "steps")
	}
	if _, isCPU := backend.(*cpu.Backend); isCPU {
		return cpuBenchSteps, nil
	}
	return gpuBenchSteps, nil
}
