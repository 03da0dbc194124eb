package evaluate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/resct/resct-gpu/internal/output"
	"github.com/resct/resct-gpu/metrics"
	"github.com/resct/resct-gpu/model"
)

// Tune sets the post-processing of a system that has frame scores: each class gets the filter of the grid, and the
// threshold, that maximise the metric. It returns the system's reports before and after.
func (t *TestSet) Tune(s *System, metric string, grid []metrics.Rule, options metrics.Options) (before, after *metrics.Report, err error) {
	reports, err := t.Score(options, s)
	if err != nil {
		return nil, nil, err
	}
	// Rules from an earlier tuning are dropped, because the result can list only the clips of this one.
	options.PostProcessing = metrics.PostProcessing{Default: s.PostProcessing.Default}
	if s.PostProcessing, err = metrics.Tune(t.Truth, s.scores, metric, grid, options); err != nil {
		return nil, nil, err
	}
	after, err = s.score(t.Truth, options)
	return reports[0], after, err
}

// SavePostProcessing stores the system's post-processing in its model file or, without a model, as JSON at jsonPath.
// It returns the path that it wrote.
func (s *System) SavePostProcessing(jsonPath string) (string, error) {
	if s.model != nil {
		s.model.PostProcessing = s.PostProcessing
		return model.Path(s.path), s.model.Save(s.path)
	}
	text, err := json.MarshalIndent(s.PostProcessing, "", "  ")
	if err != nil {
		return "", err
	}
	return jsonPath, output.WriteFile(jsonPath, append(text, '\n'))
}

// ReadPostProcessing reads such JSON into post. What the file does not mention stays as it is.
func ReadPostProcessing(path string, post *metrics.PostProcessing) error {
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
