package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/detect"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// inputFlags are those that evaluate and tune share.
func inputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "truth", Usage: "the true events at `PATH`: a table (filename, onset, offset, event_label), or a folder with label files"},
		&cli.StringFlag{Name: "durations", Usage: "the clips' lengths, as a table in `FILE`: filename, duration", DefaultText: "to the last frame"},
		modelFlag(),
		&cli.StringFlag{Name: "audio", Usage: "the recordings for the model, at any depth in `DIR`", DefaultText: "a folder given as --truth"},
		deviceFlag(),
		&cli.StringFlag{Name: "scores", Usage: "a table of frame scores for each clip in `DIR`"},
	}
}

// chooseInput returns the one of the flags that was given.
func chooseInput(c *cli.Context, flags ...string) (string, error) {
	if err := require(c, "truth"); err != nil {
		return "", err
	}
	given := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return c.String(flag) == "" })
	switch {
	case len(given) != 1:
		return "", usagef("%s needs exactly one of --%s; see %s --help", c.Command.Name, strings.Join(flags, ", --"), c.Command.HelpName)
	case given[0] == "model" && dataset.IsTable(c.String("truth")):
		return "model", require(c, "audio")
	case given[0] != "model" && c.IsSet("audio"):
		return "", usagef("--audio goes with --model, not with --%s", given[0])
	}
	return given[0], nil
}

// A system is a detector's output, under the truth's names for the clips. It has scores, points or events.
type system struct {
	path     string
	heard    map[string]bool
	unlisted []string // its clips that the truth does not have
	// incomplete fails the command once its results are out, so that no script takes them for those of all recordings.
	incomplete error

	scores map[string]*metrics.Scores
	points []metrics.OperatingPoint
	events metrics.Events

	post  metrics.PostProcessing
	model *model.Model // nil unless the scores came from one
}

func (s *system) evaluate(truth metrics.Truth, options metrics.Options) (*metrics.Report, error) {
	options.PostProcessing = s.post
	switch {
	case s.scores != nil:
		return metrics.EvaluateScores(truth, s.scores, options)
	case s.points != nil:
		return metrics.EvaluateOperatingPoints(truth, s.points, options)
	}
	return metrics.EvaluateEvents(truth, s.events, options)
}

func readSystem(c *cli.Context, kind, path string, truth metrics.Events) (s *system, err error) {
	s = &system{path: path, heard: map[string]bool{}, post: metrics.DefaultOptions().PostProcessing}
	switch kind {
	case "events":
		var tables []metrics.Events
		if tables, err = s.readEvents(truth, path); err == nil {
			s.events = tables[0]
		}
	case "operating-points":
		err = s.readOperatingPoints(truth)
	case "scores":
		err = s.readScores(truth)
	default:
		err = s.runModel(c, truth)
	}
	return s, err
}

func (s *system) readEvents(truth metrics.Events, files ...string) (tables []metrics.Events, err error) {
	names := metrics.Events{}
	for _, file := range files {
		events, err := labels.ReadEvents(file)
		if err != nil {
			return nil, err
		}
		maps.Copy(names, events)
		tables = append(tables, events)
	}
	var clipOf map[string]string
	if clipOf, s.unlisted, err = matchClips(s.path, slices.Collect(maps.Keys(names)), truth); err != nil {
		return nil, err
	}
	for _, clip := range clipOf {
		s.heard[clip] = true
	}
	for i := range tables {
		tables[i] = renamed(tables[i], clipOf)
	}
	return tables, nil
}

func (s *system) readOperatingPoints(truth metrics.Events) error {
	files, err := findTables(s.path)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Values(files))
	thresholds, err := namedThresholds(paths)
	if err != nil {
		return err
	}
	tables, err := s.readEvents(truth, paths...)
	for i, events := range tables {
		s.points = append(s.points, metrics.OperatingPoint{Threshold: thresholds[i], Events: events})
	}
	return err
}

// namedThresholds reads the threshold that ends each file's name, or gives NaN. PSDS takes the best of all tables, so
// it refuses those that look like another system's, or like the truth.
func namedThresholds(paths []string) (thresholds []float64, err error) {
	lastDecimal := regexp.MustCompile(`(\d*\.\d+(?:e-\d+)?|\d+e-\d+)\D*$`)
	var unnumbered string
	for _, file := range paths {
		threshold, name := math.NaN(), filepath.Base(file)
		if match := lastDecimal.FindStringSubmatch(name); match != nil {
			threshold, _ = strconv.ParseFloat(match[1], 64)
		} else if !strings.ContainsAny(name, "0123456789") {
			unnumbered = file
		}
		if same := slices.Index(thresholds, threshold); same >= 0 {
			return nil, fmt.Errorf("%s and %s are both named for the threshold %g; give a folder with one system's operating points", paths[same], file, threshold)
		}
		thresholds = append(thresholds, threshold)
	}
	if unnumbered != "" && slices.ContainsFunc(thresholds, func(t float64) bool { return !math.IsNaN(t) }) {
		return nil, fmt.Errorf("%s has no threshold in its name as the other tables do; move it away, or rename it if it is an operating point", unnumbered)
	}
	return thresholds, nil
}

func (s *system) readScores(truth metrics.Events) error {
	files, err := findTables(s.path)
	if err != nil {
		return err
	}
	clips, paths, err := s.chooseFiles(s.path, files, truth)
	if err != nil {
		return err
	}
	s.scores = map[string]*metrics.Scores{}
	for i, clip := range clips {
		if s.scores[clip], err = labels.ReadScores(paths[i]); err != nil {
			return err
		}
		s.heard[clip] = true
	}
	return nil
}

// runModel counts a recording that cannot be read among the missing ones.
func (s *system) runModel(c *cli.Context, truth metrics.Events) (err error) {
	if s.model, err = model.Load(s.path); err != nil {
		return err
	}
	s.post = s.model.PostProcessing
	if err := require(c, "audio"); err != nil {
		return err
	}
	warnIfTrainedOn(c, s.path)
	recordings, err := detect.Find(c.String("audio"))
	if err != nil {
		return err
	}
	files := map[string]string{}
	for _, r := range recordings {
		files[r.Name] = r.Path
	}
	clips, paths, err := s.chooseFiles(c.String("audio"), files, truth)
	if err != nil {
		return err
	}
	var sources []detect.Source
	for _, path := range paths {
		sources = append(sources, detect.File(path))
	}
	s.scores = map[string]*metrics.Scores{}
	err = withDetector(c, s.model, func(detector *detect.Detector) error {
		return detector.ScoreAll(c.Context, sources, func(r detect.Result) error {
			if r.Err != nil {
				fmt.Fprintf(c.App.ErrWriter, "Skipped %v\n", r.Err)
			} else {
				s.scores[clips[r.Index]], s.heard[clips[r.Index]] = r.Scores, true
			}
			return nil
		})
	})
	switch skipped := len(sources) - len(s.scores); {
	case err != nil || skipped == 0:
	case skipped == len(sources):
		err = fmt.Errorf("%s has %s of the truth, and none can be read", c.String("audio"), wording.Count(skipped, "recording"))
	default:
		s.incomplete = fmt.Errorf("%d of %d recordings cannot be read, so the results are those of the others alone", skipped, len(sources))
	}
	return err
}

// chooseFiles lists the clips of the truth that have one of the files, which are given by name, and those files' paths.
func (s *system) chooseFiles(dir string, files map[string]string, truth metrics.Events) (clips, paths []string, err error) {
	var clipOf map[string]string
	clipOf, s.unlisted, err = matchClips(dir, slices.Collect(maps.Keys(files)), truth)
	for _, name := range slices.Sorted(maps.Keys(clipOf)) {
		clips, paths = append(clips, clipOf[name]), append(paths, files[name])
	}
	return clips, paths, err
}

// findTables returns the paths of the tables at any depth in a folder, by their names within it, less the extension.
func findTables(dir string) (map[string]string, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, where a folder of tables is needed", dir)
	}
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		stem, file := withoutExtension(name), filepath.Join(dir, name)
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".tsv", ".csv"}, strings.ToLower(path.Ext(name))):
		case files[stem] != "":
			return fmt.Errorf("%s and %s have the same name; remove one", files[stem], file)
		default:
			files[stem] = file
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there are no .tsv or .csv files in %s", dir)
	}
	return files, err
}
