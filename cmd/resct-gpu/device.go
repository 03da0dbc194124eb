package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/graph"
)

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Value: "auto", Usage: "compute on `DEVICE`: auto, cpu or cuda"}
}

// onDevice runs work on the backend that --device names.
func onDevice(c *cli.Context, work func(graph.Backend) error) error {
	device := c.String("device")
	switch device {
	case "cpu":
		return work(cpu.New())
	case "auto", "cuda":
	default:
		return usagef("--device is auto, cpu or cuda, not %q", device)
	}
	gpu, err := cuda.Open()
	switch {
	case err == nil:
		defer gpu.Close()
		fmt.Fprintf(c.App.ErrWriter, "Device: %s\n", gpu.Name())
		return work(gpu)
	case device == "cuda":
		return fmt.Errorf("cannot use --device cuda: %w", err)
	}
	backend := cpu.New()
	fmt.Fprintf(c.App.ErrWriter, "Device: %s, because %v\n", backend.Name(), err)
	return work(backend)
}
