package main

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/internal/usage"
)

func shardFlag() *cli.StringFlag {
	return &cli.StringFlag{
		Name:        "shard",
		Usage:       "take share `I/N` of the work; auto/N takes I from a Slurm job array or a Kubernetes indexed job",
		DefaultText: "this task's share of a Slurm job array, or all",
	}
}

// chooseShard returns this process's share of the work, and says why it is that one.
func chooseShard(flag string, log io.Writer) (shard.Shard, error) {
	share, why, err := shard.Choose(flag, os.Getenv)
	if err != nil {
		return share, usage.Wrap(err)
	}
	if why != "" {
		fmt.Fprintf(log, "Shard: %s, %s\n", share, why)
	}
	return share, nil
}
