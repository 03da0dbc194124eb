package main

import (
	"io"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/usage"
)

func chosenBackend(flags string) (name string, err error) {
	command := &cli.Command{Name: "work", Flags: []cli.Flag{deviceFlag()}, Action: func(c *cli.Context) error {
		return onDevice(c, func(backend graph.Backend) error {
			name = backend.Name()
			return nil
		})
	}}
	offerPrecision(command)
	err = (&cli.App{Commands: []*cli.Command{command}, ErrWriter: io.Discard}).Run(strings.Fields("app work " + flags))
	return name, err
}

func TestPrecisionFlag(t *testing.T) {
	for flags, precision := range map[string]cpu.Precision{
		"--device cpu": cpu.Auto, "--precision float32": cpu.Float32, "--device cpu --precision bfloat16": cpu.BFloat16,
	} {
		got, err := chosenBackend(flags)
		want, lacking := cpu.New().WithPrecision(precision)
		if (err == nil) != (lacking == nil) || err == nil && got != want.Name() {
			t.Errorf("%s gives %q and the error %v", flags, got, err)
		}
	}
	for _, flags := range []string{"--precision half", "--device cuda --precision float32"} {
		if _, err := chosenBackend(flags); !usage.Is(err) || !strings.Contains(err.Error(), "--precision") {
			t.Errorf("%s gives the error %v", flags, err)
		}
	}
}
