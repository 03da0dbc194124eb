package train

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/xrash/smetrics"

	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/features"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/model"
)

// Limits, far above real use.
const (
	maxSteps         = 1_000_000_000
	maxEpochs        = 1_000_000
	maxShortestEpoch = 1000
	maxBatchClips    = 4096
	maxWidth         = 4096
)

// A setting ties a key to a field of a [Config]. Its errors continue a sentence that starts with the key.
type setting struct {
	key   string
	field any // a pointer
	parse func(text string) error
	check func() error
	// isPath marks what is relative to a configuration file, and may change when a run resumes.
	isPath bool
}

func (c *Config) settings() []setting {
	parts := &c.Data.Parts
	return []setting{
		c.initSetting(),
		choice("model", &c.Model, model.Names()),
		choice("method", &c.Method, Methods()),
		choice("loss", &c.Loss, Losses()),
		whole("seed", &c.Seed, 0, math.MaxInt),
		batchSetting("batch", &c.Batch),
		whole("epochs", &c.Epochs, 1, maxEpochs),
		whole("steps", &c.Steps, 0, maxSteps),
		whole("shortest_epoch", &c.ShortestEpoch, 1, maxShortestEpoch),
		number("clip_seconds", &c.ClipSeconds, 0.5, 60),
		number("dropout", &c.Dropout, 0, 0.99),
		toggle("linear_pooling", &c.LinearPooling),
		whole("log_every", &c.LogEvery, 1, maxSteps),
		whole("validate_every", &c.ValidateEvery, 1, maxEpochs),

		whole("features.rate", &c.Features.Rate, 0, 1_000_000),
		whole("features.hop", &c.Features.Hop, 0, graph.MaxWindow),
		whole("features.window", &c.Features.Window, 0, graph.MaxWindow),
		whole("features.bands", &c.Features.Bands, 0, graph.MaxBands),
		toggle("features.robust_scaling", &c.RobustScaling),
		whole("network.stem", &c.Network.Stem, 0, maxWidth),
		whole("network.stem_stride.time", &c.Network.StemStride.Time, 0, 2),
		whole("network.stem_stride.frequency", &c.Network.StemStride.Frequency, 0, 2),
		stagesSetting("network.stages", &c.Network.Stages),
		whole("network.head", &c.Network.Head, 0, maxWidth),
		whole("network.gru_units", &c.Network.GRUUnits, 0, graph.MaxPortableUnits),
		whole("network.gru_layers", &c.Network.GRULayers, 0, 8),

		number("optimiser.learning_rate", &c.LearningRate, 0, 10),
		number("optimiser.weight_decay", &c.WeightDecay, 0, 1),
		number("optimiser.warm_up", &c.WarmUp, 0, 1),
		number("teacher.decay", &c.TeacherDecay, 0, 1),
		number("teacher.memory", &c.TeacherMemory, 0, 1),
		number("teacher.weight", &c.TeacherWeight, 0, 1000),
		number("resolution.ratio", &c.ResolutionRatio, 1, 4),
		choice("resolution.distribution", &c.ResolutionDistribution, []string{features.LogGaussian, features.LogBeta, features.LogUniform}),
		toggle("weak_view.rate", &c.WeakView.Rate),
		toggle("weak_view.window", &c.WeakView.Window),
		toggle("strong_view.rate", &c.StrongView.Rate),
		toggle("strong_view.window", &c.StrongView.Window),
		toggle("strong_view.frequency_mask", &c.Distortion.FrequencyMask),
		toggle("strong_view.noise", &c.Distortion.Noise),
		toggle("strong_view.colouring", &c.Distortion.Colouring),
		number("mixup.probability", &c.Mixup.Probability, 0, 1),
		number("mixup.alpha", &c.Mixup.Alpha, 0.001, 1),

		location("data.folder", &c.Data.Folder),
		location("data.cache", &c.Data.Cache),
		number("data.hold_out", &c.Data.HoldOut, 0, dataset.MaxHoldOut),
		location("data.synthetic.audio", &parts.Synthetic.Audio),
		location("data.synthetic.table", &parts.Synthetic.Table),
		location("data.strong.audio", &parts.Strong.Audio),
		location("data.strong.table", &parts.Strong.Table),
		location("data.weak.audio", &parts.Weak.Audio),
		location("data.weak.table", &parts.Weak.Table),
		location("data.unlabeled.audio", &parts.Unlabeled.Audio),
		location("data.validation.audio", &parts.Validation.Audio),
		location("data.validation.table", &parts.Validation.Table),
	}
}

// Methods lists the training methods.
func Methods() []string { return slices.Sorted(maps.Keys(methods)) }

// Losses lists the supervised losses.
func Losses() []string { return slices.Sorted(maps.Keys(losses)) }

// Set changes one setting, given its key and value as on the command line.
func (c *Config) Set(key, value string) error {
	s, err := c.setting(key)
	if err != nil {
		return err
	}
	return s.set(value)
}

func (s setting) set(text string) error {
	err := s.parse(text)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return fmt.Errorf("%s %w", s.key, err)
	}
	return nil
}

// String returns the value as TOML.
func (s setting) String() string {
	if table, ok := s.field.(fmt.Stringer); ok {
		return table.String()
	}
	text, _ := toml.Marshal(s.field) // numbers, strings and lists of numbers always can be
	return strings.TrimSpace(string(text))
}

func (c *Config) setting(key string) (setting, error) {
	const farthest = 3 // edits
	lastPart := func(key string) string { return key[strings.LastIndex(key, ".")+1:] }
	distance := func(a, b string) int { return smetrics.WagnerFischer(a, b, 1, 1, 1) }
	typed := fmt.Sprintf("%.80s", strings.ToLower(key))
	advice, nearest := "`resct-gpu config` lists them", farthest+1
	for _, s := range c.settings() {
		if s.key == typed {
			return s, nil
		}
		// A key may also have been put in the wrong table, or a table's name been used for its key.
		d := min(distance(typed, s.key), 1+distance(lastPart(typed), lastPart(s.key)))
		if strings.HasPrefix(s.key, typed+".") {
			d = 1
		}
		if d < nearest {
			advice, nearest = fmt.Sprintf("did you mean %q?", s.key), d
		}
	}
	return setting{}, fmt.Errorf("there is no setting %.80q: %s", key, advice)
}

func text(key string, field *string, check func() error) setting {
	return setting{key: key, field: field, check: check, parse: func(text string) error {
		*field = text
		return nil
	}}
}

func location(key string, field *string) setting {
	s := text(key, field, func() error { return nil })
	s.isPath = true
	return s
}

func choice(key string, field *string, choices []string) setting {
	return text(key, field, func() error {
		if !slices.Contains(choices, *field) {
			return fmt.Errorf("must be one of %s, not %.80q", strings.Join(choices, ", "), *field)
		}
		return nil
	})
}

func toggle(key string, field *bool) setting {
	return setting{key: key, field: field, check: func() error { return nil }, parse: func(text string) (err error) {
		if *field, err = strconv.ParseBool(strings.TrimSpace(text)); err != nil {
			return fmt.Errorf("must be true or false, not %.80q", text)
		}
		return nil
	}}
}

func whole(key string, field *int, low, high int) setting {
	return ranged(key, field, low, high, "a whole number", strconv.Atoi)
}

func number(key string, field *float64, low, high float64) setting {
	return ranged(key, field, low, high, "a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func ranged[T int | float64](key string, field *T, low, high T, kind string, parse func(string) (T, error)) setting {
	refuse := func(value any) error {
		return fmt.Errorf("must be %s from %v to %v, not %.80v", kind, low, high, value)
	}
	return setting{
		key: key, field: field,
		parse: func(text string) (err error) {
			if *field, err = parse(strings.TrimSpace(text)); err != nil {
				return refuse(strconv.Quote(text))
			}
			return nil
		},
		check: func() error {
			if low <= *field && *field <= high { // which NaN is not
				return nil
			}
			return refuse(fmt.Sprint(*field))
		},
	}
}

func batchSetting(key string, field *[]int) setting {
	malformed := errors.New("must count the clips of a step as STRONG,WEAK,UNLABELED or SYNTHETIC,STRONG,WEAK,UNLABELED, such as 6,2,8")
	return setting{
		key: key, field: field,
		parse: func(text string) error {
			*field = nil
			for item := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
				n, err := strconv.Atoi(strings.TrimSpace(item))
				if err != nil {
					return malformed
				}
				*field = append(*field, n)
			}
			return nil
		},
		check: func() error {
			switch counts := *field; {
			case len(counts) < 3 || len(counts) > 4 || slices.Min(counts) < 0:
				return malformed
			case slices.Max(counts) > maxBatchClips:
				return fmt.Errorf("takes at most %d clips of a part", maxBatchClips)
			case slices.Max(counts[:len(counts)-1]) == 0:
				return errors.New("must have some labelled clips")
			}
			return nil
		},
	}
}
