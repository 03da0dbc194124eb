package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/config"
)

const cpuBenchSteps, gpuBenchSteps = 3, 60

func benchCommand() *cli.Command {
	var steps int
	return &cli.Command{
		Name:      "bench",
		Usage:     "time a training step and detection",
		UsageText: "resct-gpu bench [options]",
		Description: "Runs a step on noise, from gathering the batch to updating the teacher, then detects in as\n" +
			"many clips. The first run is not timed. On a GPU it also times each kernel of the step.\n\n" +
			"Example:\n  resct-gpu bench --model efficrnn-tiny --batch 6,2,8 --json",
		Flags: []cli.Flag{
			presetFlag(train.PaperPreset),
			networkFlag(),
			&cli.StringFlag{Name: "method", Usage: "the training method's `NAME`, as for train"},
			&cli.StringFlag{Name: "loss", Usage: "the supervised loss's `NAME`, as for train"},
			batchFlag(),
			wholeNumber(&steps, 1, &cli.StringFlag{Name: "steps", Usage: "time `N` steps", DefaultText: fmt.Sprintf("%d on a CPU, %d on a GPU", cpuBenchSteps, gpuBenchSteps)}),
			deviceFlag(),
			&cli.BoolFlag{Name: "json", Usage: "print JSON", DisableDefaultText: true},
		},
		Before: onlyFlags(),
		Action: func(c *cli.Context) error { return runBench(c, steps) },
	}
}

func runBench(c *cli.Context, steps int) error {
	request := config.Request{Preset: cmp.Or(c.String("preset"), train.PaperPreset), Flags: givenFlags(c, "model", "method", "loss", "batch")}
	settings, _, err := request.Resolve(nil)
	if err != nil {
		return usage.Wrap(err)
	}
	return onDevice(c, func(backend graph.Backend) error {
		if !train.IsGPU(backend) {
			steps = cmp.Or(steps, cpuBenchSteps)
		}
		speed, err := train.Bench(c.Context, settings, cmp.Or(steps, gpuBenchSteps), backend)
		if err != nil {
			return err
		}
		if c.Bool("json") {
			return json.NewEncoder(c.App.Writer).Encode(speed)
		}
		_, err = io.WriteString(c.App.Writer, formatSpeed(speed)+formatProfile(speed.Profile))
		return err
	})
}

func formatSpeed(s train.Speed) string {
	return fmt.Sprintf("%s with %s and %s on %s\n"+
		"Network    %s\n"+
		"Training   %.4g s a step of %d clips: %.0f clips/s, in %.2f GiB, after %.1f s to start\n"+
		"Detection  %.0f times real time\n",
		s.Model, s.Method, s.Loss, s.Device,
		s.Size,
		s.StepSeconds, s.Clips, float64(s.Clips)/s.StepSeconds, s.StepMemoryGiB, s.StartupSeconds,
		s.TimesRealTime)
}

func formatProfile(p *graph.Profile) string {
	if p == nil {
		return ""
	}
	total := graph.KernelProfile{Name: "All, one by one"}
	for _, k := range p.Kernels {
		total.Launches += k.Launches
		total.Seconds += k.Seconds
		total.Bytes += k.Bytes
		total.FLOPs += k.FLOPs
		total.RooflineSeconds += k.RooflineSeconds
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n%-20s %8s %9s %6s %9s %9s %8s\n", "Kernel", "Launches", "ms", "Time", "MB", "GFLOP", "Roofline")
	for _, k := range append(p.Kernels, total) {
		fmt.Fprintf(&text, "%-20s %8d %9.3f %5.1f%%", k.Name, k.Launches, 1e3*k.Seconds, 100*k.Seconds/total.Seconds)
		if k.Bytes > 0 {
			fmt.Fprintf(&text, " %9.1f %9.2f %7.0f%%", float64(k.Bytes)/1e6, float64(k.FLOPs)/1e9, 100*k.RooflineSeconds/k.Seconds)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "The roofline is %.0f GB/s, %.0f TFLOP/s in matrix products and %.0f TFLOP/s in the rest.\n",
		p.Peaks.Bytes/1e9, p.Peaks.MatrixFLOPs/1e12, p.Peaks.OtherFLOPs/1e12)
	return text.String()
}
