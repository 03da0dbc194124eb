package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"
)

// progressLines keeps quiet about work that takes only seconds.
func progressLines(log io.Writer, what string) func(done, total int) {
	const interval = 5 * time.Second
	shown := time.Now()
	return func(done, total int) {
		if time.Since(shown) >= interval {
			shown = time.Now()
			fmt.Fprintf(log, "%d/%d %s\n", done, total, what)
		}
	}
}

// synthProgress also ends the work when the user does.
func synthProgress(c *cli.Context) func(done, total int) error {
	show := progressLines(c.App.ErrWriter, "soundscapes mixed")
	return func(done, total int) error {
		show(done, total)
		return context.Cause(c.Context)
	}
}
