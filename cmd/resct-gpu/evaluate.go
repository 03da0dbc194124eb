package main

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/evaluate"
	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/metrics/render"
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
			&cli.StringFlag{Name: "median", Usage: "filter frame scores with a median over an odd number of `FRAMES`"},
			&cli.Float64Flag{Name: "median-seconds", Usage: "filter with a median over `SECONDS` of continuous time", DefaultText: "none"},
			&cli.StringFlag{Name: "csebb", Usage: "make sound event bounding boxes with `SETTINGS` such as step=0.48,abs=0.2 or step=0.64,rel=2"},
			&cli.StringFlag{Name: "post-processing", Usage: "apply the rules for each class in a JSON `FILE` from tune"},
			&cli.Float64Flag{Name: "threshold", Usage: "the `SCORE` to exceed, for F1", DefaultText: "the model's, else 0.5"},
			&cli.BoolFlag{Name: "segment-mean", Usage: "give a segment the mean score of its frames, not the highest, for mpAUC and best F1"},
		}, metricFlags()),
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
	filter, err := chooseFilter(c, kind)
	if err != nil {
		return err
	}
	resamples, err := checkOutputFlags(c, kind)
	if err != nil {
		return err
	}
	paths := []string{c.String(kind)}
	if c.IsSet("compare") {
		paths = append(paths, c.String("compare"))
	}
	set, systems, err := readSystems(c, kind, paths...)
	if err != nil {
		return err
	}
	for _, s := range systems {
		if filter != nil {
			s.PostProcessing = *filter
		}
		if c.IsSet("threshold") {
			s.SetThreshold(c.Float64("threshold"))
		}
	}
	reports, err := set.Score(options, systems...)
	if path := c.String("roc"); err == nil && path != "" {
		err = output.Write(path, func(out io.Writer) error { return render.PSDROC(out, reports[0]) })
	}
	if err != nil {
		return err
	}
	result, err := set.Bootstrap(reports, resamples)
	if err != nil {
		return err
	}
	// Skipped recordings fail the command after its results are out, so that no script takes them for complete.
	if c.Bool("json") {
		return cmp.Or(render.JSON(c.App.Writer, result), systems[0].Incomplete)
	}
	return cmp.Or(render.Text(c.App.Writer, result, c.Bool("per-class")), systems[0].Incomplete)
}

func checkOutputFlags(c *cli.Context, kind string) (resamples int, err error) {
	const maxResamples = 100_000
	switch {
	case c.IsSet("roc") && !strings.EqualFold(filepath.Ext(c.String("roc")), ".svg"):
		return 0, usage.Errorf("--roc writes an SVG picture, so its file must end in .svg, unlike %q", c.String("roc"))
	case kind == "events" && (c.IsSet("roc") || c.IsSet("scenario")):
		return 0, usage.Errorf("PSDS needs several thresholds: give --operating-points, --scores or --model instead of --events")
	case kind == "operating-points" && !c.IsSet("durations"):
		return 0, usage.Errorf("--operating-points needs --durations, since PSDS counts false positives per hour")
	case !c.IsSet("bootstrap"):
		return 0, nil
	}
	if resamples, err = count(c, "bootstrap"); err == nil && (resamples < 100 || resamples > maxResamples) {
		err = usage.Errorf("--bootstrap needs 100 to %d resamples, not %d", maxResamples, resamples)
	}
	return resamples, err
}

// chooseFilter returns the post-processing that the flags put in place of a system's own, or nil.
func chooseFilter(c *cli.Context, kind string) (_ *metrics.PostProcessing, err error) {
	filters := slices.DeleteFunc([]string{"median", "median-seconds", "csebb", "post-processing"}, func(flag string) bool { return !c.IsSet(flag) })
	hasFrames := kind == "scores" || kind == "model"
	post := metrics.DefaultOptions().PostProcessing
	rule := &post.Default
	if c.IsSet("threshold") {
		rule.Threshold = c.Float64("threshold")
	}
	switch {
	case len(filters) > 1:
		err = usage.Errorf("give only one of --%s", strings.Join(filters, " and --"))
	case !hasFrames && (len(filters) > 0 || c.IsSet("segment-mean") || kind == "events" && c.IsSet("threshold")):
		err = usage.Errorf("--%s has no frame scores to post-process; use --scores or --model", kind)
	case c.IsSet("median-seconds"):
		rule.MedianSeconds = c.Float64("median-seconds")
	case c.IsSet("median"):
		rule.Median, err = count(c, "median")
	case c.IsSet("csebb"):
		rule.Boxes.Step = 0.48
		err = parseSettings("csebb", c.String("csebb"), map[string]*float64{"step": &rule.Boxes.Step, "abs": &rule.Boxes.Abs, "rel": &rule.Boxes.Rel})
	}
	if err != nil {
		return nil, err
	}
	switch err := post.Validate(nil); {
	case err != nil:
		return nil, usage.Wrap(err)
	case len(filters) == 0:
		return nil, nil
	case c.IsSet("post-processing"):
		return &post, evaluate.ReadPostProcessing(c.String("post-processing"), &post)
	}
	return &post, nil
}
