package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/usage"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name:      "config",
		Usage:     "print a commented file with every setting",
		UsageText: "resct-gpu config [options]",
		Description: "The values are those that train would use with the same flags.\n\n" +
			"Example:\n  resct-gpu config --data birds --model efficrnn-tiny > birds.toml",
		Flags:  settingFlags(),
		Before: noPaths,
		Action: func(c *cli.Context) error {
			config, err := trainConfig(c)
			if err != nil {
				return usage.Wrap(err)
			}
			text, err := config.Commented()
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, text)
			}
			return err
		},
	}
}
