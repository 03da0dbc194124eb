package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/graph"
)

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Value: string(device.Auto), Usage: "compute on `DEVICE`: auto, cpu or cuda"}
}

// offerPrecision puts --precision after a command's --device, if it has that.
func offerPrecision(command *cli.Command) {
	if i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return f.Names()[0] == "device" }); i >= 0 {
		command.Flags = slices.Insert(command.Flags, i+1, cli.Flag(&cli.StringFlag{
			Name: "precision", Value: string(cpu.Auto), Usage: "compute in `TYPE`: auto, bfloat16, or float32, which needs the CPU",
		}))
	}
}

func deviceOptions(c *cli.Context) device.Options {
	return device.Options{Device: device.Name(c.String("device")), Precision: cpu.Precision(c.String("precision"))}
}

// onDevice runs work on the backend that --device and --precision name.
func onDevice(c *cli.Context, work func(graph.Backend) error) error {
	return device.Use(deviceOptions(c), c.App.ErrWriter, work)
}
