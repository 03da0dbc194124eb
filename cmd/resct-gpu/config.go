package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/train"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name:      "config",
		Usage:     "print a commented file with every setting",
		UsageText: "resct-gpu config [options]",
		Description: "The values are those that train would use with the same flags. With data, they include the plan for it.\n\n" +
			"Example:\n  resct-gpu config --data birds > birds.toml",
		Flags:  append(settingFlags(), deviceFlag()),
		Before: onlyFlags(),
		Action: func(c *cli.Context) error {
			config, err := trainConfig(c)
			if err != nil {
				return err
			}
			if config.Data.IsSet() && config.NeedsPlan() {
				err = onDevice(c, func(backend graph.Backend) (err error) {
					config, _, err = train.Plan(c.Context, config, train.IsGPU(backend))
					return err
				})
			}
			if err != nil {
				return err
			}
			text, err := config.Commented()
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, text)
			}
			return err
		},
	}
}
