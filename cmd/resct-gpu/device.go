package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/graph"
)

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Value: "auto", Usage: "compute on `DEVICE`: auto, cpu or cuda"}
}

// offerPrecision puts --precision after a command's --device, if it has that.
func offerPrecision(command *cli.Command) {
	if i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return f.Names()[0] == "device" }); i >= 0 {
		command.Flags = slices.Insert(command.Flags, i+1, cli.Flag(&cli.StringFlag{
			Name: "precision", Value: string(cpu.Auto), Usage: "compute in `TYPE`: auto, bfloat16, or float32, which needs the CPU",
		}))
	}
}

// onDevice runs work on the backend that --device and --precision name.
func onDevice(c *cli.Context, work func(graph.Backend) error) error {
	device, precision := c.String("device"), cpu.Precision(cmp.Or(c.String("precision"), string(cpu.Auto)))
	switch {
	case !slices.Contains([]string{"auto", "cpu", "cuda"}, device):
		return usagef("--device is auto, cpu or cuda, not %q", device)
	case !slices.Contains([]cpu.Precision{cpu.Auto, cpu.BFloat16, cpu.Float32}, precision):
		return usagef("--precision is auto, bfloat16 or float32, not %q", precision)
	case device == "cuda" && precision == cpu.Float32:
		return usagef("--precision float32 needs --device cpu: a GPU computes in bfloat16")
	}
	var whyNotGPU error
	if device == "auto" && precision == cpu.Float32 {
		whyNotGPU = errors.New("a GPU does not compute in float32")
	} else if device != "cpu" {
		gpu, err := cuda.Open()
		if err == nil {
			defer gpu.Close()
			fmt.Fprintf(c.App.ErrWriter, "Device: %s\n", gpu.Name())
			return work(gpu)
		}
		if device == "cuda" {
			return fmt.Errorf("cannot use --device cuda: %w", err)
		}
		whyNotGPU = err
	}
	backend, err := cpu.New().WithPrecision(precision)
	if err != nil {
		return fmt.Errorf("cannot use --precision %s: %w", precision, err)
	}
	if whyNotGPU != nil {
		fmt.Fprintf(c.App.ErrWriter, "Device: %s, because %v\n", backend.Name(), whyNotGPU)
	}
	return work(backend)
}
