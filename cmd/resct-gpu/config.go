package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name:      "config",
		Usage:     "print a commented file with every setting",
		UsageText: "resct-gpu config [options]",
		Description: "The values are those that train would use with the same flags.\n\n" +
			"Example:\n  resct-gpu config --data birds --model efficrnn-tiny > birds.toml",
		Flags:  settingFlags(),
		Before: onlyFlags(),
		Action: func(c *cli.Context) error {
			config, err := trainConfig(c)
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
