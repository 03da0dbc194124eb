package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/graph/graphtest"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "describe this machine and test the kernels on it",
		UsageText: "resct-gpu doctor [options]",
		Description: "Runs every operation on the device, forward and backward, against a plain float64 version on the CPU.\n" +
			"The exit status is 1 if one differs.\n\n" +
			"Example:\n  resct-gpu doctor --device cuda",
		Flags:  []cli.Flag{deviceFlag()},
		Before: onlyFlags(),
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	out := c.App.Writer
	return onDevice(c, func(backend graph.Backend) error {
		fmt.Fprintf(out, "Build      %s, %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
		fmt.Fprintf(out, "CPU        %s\n", cpu.New().Name())
		if err := describeGPU(out, backend); err != nil {
			return err
		}
		return selfTest(c.Context, out, backend)
	})
}

func describeGPU(out io.Writer, backend graph.Backend) error {
	gpu, ok := backend.(*cuda.Backend)
	if !ok {
		fmt.Fprintln(out, "GPU        not in use")
		return nil
	}
	info, err := gpu.Describe()
	if err != nil {
		return err
	}
	const gibibyte = 1 << 30
	fmt.Fprintf(out, "Driver     %s\n", info.Driver)
	fmt.Fprintf(out, "GPU        %s, compute capability %s\n", info.Name, info.Capability)
	fmt.Fprintf(out, "Memory     %.1f of %.1f GiB free\n", float64(info.FreeBytes)/gibibyte, float64(info.TotalBytes)/gibibyte)
	return nil
}

func selfTest(ctx context.Context, out io.Writer, backend graph.Backend) error {
	cases, failed, began := graphtest.Cases(), 0, time.Now()
	for _, c := range cases {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := graphtest.Verify(backend, c); err != nil {
			failed++
			fmt.Fprintf(out, "FAILED     %s: %v\n", c.Name, err)
		}
	}
	fmt.Fprintf(out, "Self-test  %d of %d cases pass on %s, in %.1f s\n", len(cases)-failed, len(cases), backend.Name(), time.Since(began).Seconds())
	if failed > 0 {
		return fmt.Errorf("%d kernel tests failed: results from this device cannot be trusted", failed)
	}
	return nil
}
