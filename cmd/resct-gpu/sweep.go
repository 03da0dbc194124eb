package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/sweep"
)

// workerFlag makes the command one of the processes that a sweep starts.
const workerFlag = "worker"

func sweepCommand() *cli.Command {
	baseFlags := append(settingFlags("seed"), deviceFlag())
	return &cli.Command{
		Name:      "sweep",
		Usage:     "train a grid of settings over several seeds, and tabulate the scores",
		UsageText: "resct-gpu sweep GRID (--data DIR | --config FILE) --out DIR [options]",
		Description: "GRID is a TOML file, or one of " + strings.Join(sweep.Builtins(), ", ") + ".\n" +
			"Its rows start from the settings that train would use. Every visible GPU takes one run at a time.\n" +
			"Repeating a command resumes it.\n\n" +
			"Examples:\n  resct-gpu sweep resct-3 --data DESED --out runs/methods\n" +
			"  resct-gpu sweep resct-3 --out runs/methods --table\n" +
			"  resct-gpu sweep losses --print > grid.toml",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "keep the runs and the tables in `DIR`"},
			&cli.StringFlag{Name: "seeds", Usage: "train each row with every seed in `LIST`, such as 1,2,3 or 1-5", DefaultText: "the grid's, or 1,2,3"},
			shardFlag("this task's share of a Slurm job array, or all"),
			&cli.BoolFlag{Name: "table", Usage: "print the table as it stands, and train nothing", DisableDefaultText: true},
			&cli.StringFlag{Name: "format", Value: "markdown", Usage: "print the table as `FORMAT`: markdown or csv"},
			&cli.BoolFlag{Name: "print", Usage: "print a built-in grid, to start your own from", DisableDefaultText: true},
			noAudioFlag(),
			overwriteFlag(),
			&cli.BoolFlag{Name: workerFlag, Hidden: true},
		}, baseFlags...),
		Action: runSweep,
	}
}

var tableFormats = map[string]func(*sweep.Table) string{"markdown": (*sweep.Table).Markdown, "csv": (*sweep.Table).CSV}

func runSweep(c *cli.Context) (err error) {
	format := tableFormats[strings.ToLower(c.String("format"))]
	switch {
	case c.Bool(workerFlag):
		return sweep.Serve(c.Context)
	case c.NArg() != 1:
		return usage.Errorf("sweep needs one grid: a TOML file, or one of %s", strings.Join(sweep.Builtins(), ", "))
	case c.Bool("print"):
		text, ok := sweep.Builtin(c.Args().First())
		if !ok {
			return usage.Errorf("--print takes one of %s, not %q", strings.Join(sweep.Builtins(), ", "), c.Args().First())
		}
		_, err := fmt.Fprint(c.App.Writer, text)
		return err
	case format == nil:
		return usage.Errorf("--format is markdown or csv, not %q", c.String("format"))
	}
	if err := require(c, "out"); err != nil {
		return err
	}
	options := sweep.Options{Out: c.String("out"), Overwrite: c.Bool("overwrite")}
	if c.IsSet("seeds") {
		if options.Seeds, err = sweep.ParseSeeds(c.String("seeds")); err != nil {
			return usage.Errorf("--seeds %w", err)
		}
	}
	s, err := sweep.Resolve(c.Args().First(), settingsRequest(c), options, c.App.ErrWriter)
	if err != nil {
		return usage.Wrap(err)
	}
	if c.Bool("table") {
		_, err := fmt.Fprint(c.App.Writer, format(s.Table()))
		return err
	}
	share, err := chooseShard(c)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := []string{program, "sweep", "--" + workerFlag}
	var table *sweep.Table
	err = withAudioChoice(c, func() (err error) {
		table, err = s.TrainInProcesses(c.Context, shard.Take(share, s.Runs()), deviceOptions(c), worker, c.App.ErrWriter)
		return err
	})
	if table == nil {
		return err
	}
	_, notPrinted := fmt.Fprint(c.App.Writer, format(table))
	return errors.Join(err, notPrinted)
}
