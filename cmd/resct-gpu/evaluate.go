package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/metrics/render"
)

const (
	defaultResamples = 1000
	maxResamples     = 100_000
	bootstrapSeed    = 1
)

func evaluateCommand() *cli.Command {
	return &cli.Command{
		Name:  "evaluate",
		Usage: "score a model, or any system's output, against labelled clips",
		UsageText: "resct-gpu evaluate --truth FILE|DIR [options]\n" +
			"   (--events FILE | --operating-points DIR | --scores DIR | --model RUN|FILE [--audio DIR])",
		Description: "Gives PSDS, F1 by events, segments, intersections and clips, mpAUC and average precision, as far as the\n" +
			"input allows. Frame scores are filtered only when asked; a model uses its own post-processing.\n\n" +
			"Examples:\n  resct-gpu evaluate --truth validation.tsv --model runs/first --audio validation/\n" +
			"  resct-gpu evaluate --truth labelled-recordings/ --model runs/first",
		Flags: slices.Concat(inputFlags(), []cli.Flag{
			&cli.StringFlag{Name: "events", Usage: "a table of detections in `FILE`"},
			&cli.StringFlag{Name: "operating-points", Usage: "a table of detections for each threshold in `DIR`"},
			&cli.BoolFlag{Name: "only-listed", Usage: "leave out clips that tables of detections never name, instead of counting them as silent"},
			&cli.BoolFlag{Name: "json", Usage: "print every figure as JSON"},
			&cli.BoolFlag{Name: "per-class", Usage: "also print each class's counts, rates and best thresholds"},
			&cli.StringFlag{Name: "roc", Usage: "draw the PSD-ROC into `FILE.svg`"},
			&cli.StringFlag{Name: "bootstrap", Usage: "give 95 % intervals from `N` resamples of the clips; 1000 is usual"},
			&cli.StringFlag{Name: "compare", Usage: "test against a second system at `PATH`, of the same kind as the first"},
		}, postProcessingFlags(), metricFlags()),
		Before: noPaths,
		Action: runEvaluate,
	}
}

func runEvaluate(c *cli.Context) error {
	kind, err := chooseInput(c, "events", "operating-points", "scores", "model")
	if err != nil {
		return err
	}
	options, err := metricOptions(c)
	if err != nil {
		return err
	}
	adjust, err := postProcessingFromFlags(c, kind)
	if err != nil {
		return err
	}
	resamples, err := checkOutputFlags(c, kind)
	if err != nil {
		return err
	}
	truth, err := readTruth(c)
	if err != nil {
		return err
	}
	paths := []string{c.String(kind)}
	if c.IsSet("compare") {
		paths = append(paths, c.String("compare"))
	}
	var systems []*system
	for _, path := range paths {
		s, err := readSystem(c, kind, path, truth.Events)
		if err != nil {
			return err
		}
		s.post = adjust(s.post)
		systems = append(systems, s)
	}
	reports, err := evaluateSystems(c, truth, systems, options)
	if err != nil {
		return err
	}
	return cmp.Or(presentReports(c, reports, resamples), systems[0].incomplete)
}

func checkOutputFlags(c *cli.Context, kind string) (resamples int, err error) {
	switch {
	case c.IsSet("roc") && !strings.EqualFold(filepath.Ext(c.String("roc")), ".svg"):
		return 0, usagef("--roc writes an SVG picture, so its file must end in .svg, unlike %q", c.String("roc"))
	case kind == "events" && (c.IsSet("roc") || c.IsSet("scenario")):
		return 0, usagef("PSDS needs several thresholds: give --operating-points, --scores or --model instead of --events")
	case kind == "operating-points" && !c.IsSet("durations"):
		return 0, usagef("--operating-points needs --durations, since PSDS counts false positives per hour")
	case !c.IsSet("bootstrap"):
		return defaultResamples, nil
	}
	if resamples, err = count(c, "bootstrap"); err == nil && (resamples < 100 || resamples > maxResamples) {
		err = usagef("--bootstrap needs 100 to %d resamples, not %d", maxResamples, resamples)
	}
	return resamples, err
}

// evaluateSystems scores all systems on the same clips, and warns of what was left out.
func evaluateSystems(c *cli.Context, truth metrics.Truth, systems []*system, options metrics.Options) ([]*metrics.Report, error) {
	var missing []string
	held := metrics.Truth{Events: metrics.Events{}, Durations: truth.Durations}
	for _, clip := range slices.Sorted(maps.Keys(truth.Events)) {
		if slices.ContainsFunc(systems, func(s *system) bool { return !s.heard[clip] && (s.scores != nil || c.Bool("only-listed")) }) {
			missing = append(missing, clip)
		} else {
			held.Events[clip] = truth.Events[clip]
		}
	}
	var reports []*metrics.Report
	for _, s := range systems {
		r, err := s.evaluate(held, options)
		if err != nil {
			return nil, fmt.Errorf("cannot score %s against %s: %w", s.path, c.String("truth"), err)
		}
		r.Coverage.Missing, r.Coverage.Unlisted = missing, s.unlisted
		for _, warning := range render.Warnings(r.Coverage) {
			fmt.Fprintf(c.App.ErrWriter, "Warning: %s: %s\n", s.path, warning)
		}
		if len(r.Coverage.Unmentioned) > 0 {
			fmt.Fprintln(c.App.ErrWriter, "If the system never heard those clips, --only-listed leaves them out.")
		}
		if r.Event == nil {
			fmt.Fprintf(c.App.ErrWriter, "%s has no table named for the threshold %g, so there is no plain F1; --threshold chooses another.\n", s.path, s.post.Default.Threshold)
		}
		reports = append(reports, r)
	}
	return reports, nil
}

func presentReports(c *cli.Context, reports []*metrics.Report, resamples int) (err error) {
	result := render.Result{Report: reports[0]}
	if path := c.String("roc"); path != "" {
		if err := replaceFile(path, func(out io.Writer) error { return render.PSDROC(out, result.Report) }); err != nil {
			return err
		}
	}
	if clips := result.Coverage.Clips; clips < metrics.FewestToResample && (c.IsSet("bootstrap") || len(reports) > 1) {
		fmt.Fprintf(c.App.ErrWriter, "Warning: intervals and p-values need at least %d clips, and there are %d.\n", metrics.FewestToResample, clips)
	}
	if c.IsSet("bootstrap") {
		result.Intervals = result.Bootstrap(resamples, bootstrapSeed)
	}
	if len(reports) > 1 {
		result.Other = reports[1]
		if result.Differences, err = metrics.Compare(result.Report, result.Other, resamples, bootstrapSeed); err != nil {
			return err
		}
	}
	if c.Bool("json") {
		return render.JSON(c.App.Writer, result)
	}
	return render.Text(c.App.Writer, result, c.Bool("per-class"))
}
