package main

import (
	"fmt"
	"io"
	"time"
)

// progressLines prints a line every few seconds, and so nothing for quick work.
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
