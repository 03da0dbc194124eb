package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/internal/shard"
	"github.com/resct/resct-gpu/sweep"
	"github.com/resct/resct-gpu/train"
	"github.com/resct/resct-gpu/train/config"
	"github.com/resct/resct-gpu/train/rundir"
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
			shardFlag(),
			&cli.BoolFlag{Name: "table", Usage: "print the table as it stands, and train nothing", DisableDefaultText: true},
			&cli.StringFlag{Name: "format", Value: "markdown", Usage: "print the table as `FORMAT`: markdown or csv"},
			&cli.BoolFlag{Name: "print", Usage: "print a built-in grid, to start your own from", DisableDefaultText: true},
			&cli.BoolFlag{Name: workerFlag, Hidden: true},
		}, baseFlags...),
		Action: runSweep,
	}
}

var tableFormats = map[string]func(*sweep.Table) string{"markdown": (*sweep.Table).Markdown, "csv": (*sweep.Table).CSV}

func runSweep(c *cli.Context) error {
	format := tableFormats[strings.ToLower(c.String("format"))]
	switch {
	case c.Bool(workerFlag):
		return sweep.Serve(c.Context, c.String("out"), deviceOptions(c))
	case c.NArg() != 1:
		return usagef("sweep needs one grid: a TOML file, or one of %s", strings.Join(sweep.Builtins(), ", "))
	case c.Bool("print"):
		text, ok := sweep.Builtin(c.Args().First())
		if !ok {
			return usagef("--print takes one of %s, not %q", strings.Join(sweep.Builtins(), ", "), c.Args().First())
		}
		_, err := fmt.Fprint(c.App.Writer, text)
		return err
	case format == nil:
		return usagef("--format is markdown or csv, not %q", c.String("format"))
	}
	if err := require(c, "out"); err != nil {
		return err
	}
	s, err := planSweep(c)
	if err != nil {
		return usageError{err}
	}
	if c.Bool("table") {
		_, err := fmt.Fprint(c.App.Writer, format(s.Table()))
		return err
	}
	if err := s.FindData(); errors.Is(err, sweep.ErrNoData) {
		return usagef("sweep needs --data, a --config that names the data, or --table; see %s --help", c.Command.HelpName)
	} else if err != nil {
		return err
	}
	share, err := chooseShard(c.String("shard"), c.App.ErrWriter)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := func(dir string, on device.Options) []string {
		return []string{program, "sweep", "--" + workerFlag, "--out=" + dir, "--device=" + string(on.Device), "--precision=" + string(on.Precision)}
	}
	table, err := s.TrainInProcesses(c.Context, shard.Take(share, s.Runs()), deviceOptions(c), worker, c.App.ErrWriter)
	if table == nil {
		return err
	}
	_, notPrinted := fmt.Fprint(c.App.Writer, format(table))
	return errors.Join(err, notPrinted)
}

func planSweep(c *cli.Context) (_ *sweep.Sweep, err error) {
	options := sweep.Options{Fixed: flaggedSettings(c), Out: c.String("out")}
	if slices.Contains(options.Fixed, "seed") {
		return nil, errors.New("a sweep takes its seeds from --seeds, not from --set seed")
	}
	if c.IsSet("seeds") {
		if options.Seeds, err = sweep.ParseSeeds(c.String("seeds")); err != nil {
			return nil, fmt.Errorf("--seeds %w", err)
		}
	}
	grid, err := sweep.ReadGrid(c.Args().First(), options.Fixed)
	if err != nil {
		return nil, err
	}
	options.Base, err = baseConfig(c, func(base train.Config) config.Workload {
		w := config.Workload{Dir: options.Out, NamesMethod: grid.Sets("method")}
		options.Base = base
		if s, err := grid.Plan(options); err == nil { // it is reported below
			for _, run := range s.Runs() {
				w.Differences += rundir.Differences(run.Config, run.Dir)
			}
		}
		return w
	})
	if err != nil {
		return nil, err
	}
	return grid.Plan(options)
}

// flaggedSettings returns the keys of the settings given on the command line. It lists every flag that is set, since a
// flag either has its setting's name, or a name that is no setting's.
func flaggedSettings(c *cli.Context) []string {
	keys := c.LocalFlagNames()
	if c.IsSet("data") {
		keys = append(keys, "data.folder")
	}
	for _, assignment := range c.StringSlice("set") {
		key, _, _ := strings.Cut(assignment, "=")
		keys = append(keys, strings.ToLower(strings.TrimSpace(key)))
	}
	return keys
}
