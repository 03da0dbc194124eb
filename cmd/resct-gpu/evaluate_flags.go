package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/metrics"
)

func metricFlags() []cli.Flag {
	o := metrics.DefaultOptions()
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "scenario", Usage: "add a PSDS with `SETTINGS` such as dtc=0.5,gtc=0.5,cttc=0.3,alpha_ct=0,alpha_st=0,max_efpr=100"},
		&cli.Float64Flag{Name: "collar", Value: o.Collar.Seconds, Usage: "`SECONDS` by which an onset or offset may be off, for event F1"},
		&cli.Float64Flag{Name: "offset-collar", Value: o.Collar.OffsetShare, Usage: "`SHARE` of an event's length by which its offset may be off, if that is more"},
		&cli.Float64Flag{Name: "segment", Value: o.SegmentSeconds, Usage: "`SECONDS` in a segment"},
		&cli.Float64Flag{Name: "dtc", Value: o.Intersection.DTC, Usage: "`SHARE` of a detection that must be true, for intersection F1"},
		&cli.Float64Flag{Name: "gtc", Value: o.Intersection.GTC, Usage: "`SHARE` of a true event that must be detected, for intersection F1"},
	}
}

func metricOptions(c *cli.Context) (metrics.Options, error) {
	o := metrics.DefaultOptions()
	o.Collar = metrics.Collar{Seconds: c.Float64("collar"), OffsetShare: c.Float64("offset-collar")}
	o.SegmentSeconds, o.SegmentMean = c.Float64("segment"), c.Bool("segment-mean")
	o.Intersection = metrics.Intersection{DTC: c.Float64("dtc"), GTC: c.Float64("gtc")}
	for _, settings := range c.StringSlice("scenario") {
		s := metrics.Scenario{Name: fmt.Sprint("psds", len(o.Scenarios)+1), Intersection: metrics.Intersection{DTC: 0.5, GTC: 0.5}, MaxEFPR: 100}
		err := parseSettings("scenario", settings, map[string]*float64{
			"dtc": &s.DTC, "gtc": &s.GTC, "cttc": &s.CTTC, "alpha_ct": &s.AlphaCT, "alpha_st": &s.AlphaST, "max_efpr": &s.MaxEFPR,
		})
		if err != nil {
			return o, err
		}
		o.Scenarios = append(o.Scenarios, s)
	}
	if err := o.Validate(); err != nil {
		return o, usageError{err}
	}
	return o, nil
}

// parseSettings reads key=number pairs that are joined by commas.
func parseSettings(flag, text string, fields map[string]*float64) error {
	for pair := range strings.SplitSeq(text, ",") {
		key, digits, _ := strings.Cut(pair, "=")
		field := fields[strings.ToLower(strings.TrimSpace(key))]
		value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if field == nil || err != nil {
			return usagef("--%s takes key=number with the keys %s, not %q", flag, strings.Join(slices.Sorted(maps.Keys(fields)), ", "), pair)
		}
		*field = value
	}
	return nil
}

func postProcessingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "median", Usage: "filter frame scores with a median over an odd number of `FRAMES`"},
		&cli.Float64Flag{Name: "median-seconds", Usage: "filter with a median over `SECONDS` of continuous time", DefaultText: "none"},
		&cli.StringFlag{Name: "csebb", Usage: "make sound event bounding boxes with `SETTINGS` such as step=0.48,abs=0.2 or step=0.64,rel=2"},
		&cli.StringFlag{Name: "post-processing", Usage: "apply the rules for each class in a JSON `FILE` from tune"},
		&cli.Float64Flag{Name: "threshold", Usage: "the `SCORE` to exceed, for F1", DefaultText: "the model's, else 0.5"},
		&cli.BoolFlag{Name: "segment-mean", Usage: "give a segment the mean score of its frames, not the highest, for mpAUC and best F1"},
	}
}

// postProcessingFromFlags returns what the flags do to a system's own post-processing.
func postProcessingFromFlags(c *cli.Context, kind string) (func(metrics.PostProcessing) metrics.PostProcessing, error) {
	filters := slices.DeleteFunc([]string{"median", "median-seconds", "csebb", "post-processing"}, func(flag string) bool { return !c.IsSet(flag) })
	framed := kind == "scores" || kind == "model"
	switch {
	case len(filters) > 1:
		return nil, usagef("give only one of --%s", strings.Join(filters, " and --"))
	case !framed && (len(filters) > 0 || c.IsSet("segment-mean") || kind == "events" && c.IsSet("threshold")):
		return nil, usagef("--%s has no frame scores to post-process; use --scores or --model", kind)
	}
	replacement, err := filterFromFlags(c)
	return func(post metrics.PostProcessing) metrics.PostProcessing {
		if len(filters) > 0 {
			post = replacement
		}
		if c.IsSet("threshold") {
			post.Default.Threshold = c.Float64("threshold")
			for class, rule := range post.Classes {
				rule.Threshold = post.Default.Threshold
				post.Classes[class] = rule
			}
		}
		return post
	}, err
}

func filterFromFlags(c *cli.Context) (post metrics.PostProcessing, err error) {
	post = metrics.DefaultOptions().PostProcessing
	rule := &post.Default
	if c.IsSet("threshold") {
		rule.Threshold = c.Float64("threshold")
	}
	switch {
	case c.IsSet("median-seconds"):
		rule.MedianSeconds = c.Float64("median-seconds")
	case c.IsSet("median"):
		rule.Median, err = count(c, "median")
	case c.IsSet("csebb"):
		rule.Boxes.Step = 0.48
		err = parseSettings("csebb", c.String("csebb"), map[string]*float64{"step": &rule.Boxes.Step, "abs": &rule.Boxes.Abs, "rel": &rule.Boxes.Rel})
	}
	if err != nil {
		return post, err
	}
	if err := post.Validate(nil); err != nil {
		return post, usageError{err}
	}
	if c.IsSet("post-processing") {
		err = readPostProcessing(c.String("post-processing"), &post)
	}
	return post, err
}

func readPostProcessing(path string, post *metrics.PostProcessing) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(post); err != nil {
		return fmt.Errorf("%s is not post-processing as tune writes it: %w", path, err)
	}
	return nil
}
