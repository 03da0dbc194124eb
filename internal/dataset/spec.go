package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Source says where one part of a data set lies. The zero Source is an absent part.
type Source struct {
	Audio string // a folder, searched at any depth
	Table string // the labels; none for unlabelled audio
}

// A Spec describes a data set. Any part may be absent, as long as one training part has labels.
type Spec struct {
	Synthetic  Source // frame-labelled soundscapes
	Strong     Source // frame-labelled real recordings
	Weak       Source // clip-labelled recordings
	Unlabeled  Source // recordings without labels
	Validation Source // frame-labelled, and never trained on
}

// A kind is one of the five parts.
type kind int

const (
	synthetic kind = iota
	strong
	weak
	unlabeled
	validation
	kinds
)

func (k kind) String() string {
	return [kinds]string{"synthetic", "strong", "weak", "unlabeled", "validation"}[k]
}

func (s *Spec) sources() [kinds]*Source {
	return [kinds]*Source{&s.Synthetic, &s.Strong, &s.Weak, &s.Unlabeled, &s.Validation}
}

// A layout lists for each part where its folder and table may lie, best first.
type layout [kinds]struct{ folders, tables []string }

var simpleLayout = layout{
	synthetic:  {[]string{"synthetic"}, []string{"synthetic.tsv", "synthetic.csv"}},
	strong:     {[]string{"strong"}, []string{"strong.tsv", "strong.csv"}},
	weak:       {[]string{"weak"}, []string{"weak.tsv", "weak.csv"}},
	unlabeled:  {[]string{"unlabeled", "unlabelled"}, nil},
	validation: {[]string{"validation"}, []string{"validation.tsv", "validation.csv"}},
}

// desedLayout is what the DCASE 2023 baseline downloads. It adds the _16k copies when it first runs.
var desedLayout = layout{
	synthetic: {
		orResampled("dcase_synth/audio/train/synthetic21_train/soundscapes", "audio/train/synthetic21_train/soundscapes"),
		[]string{"dcase_synth/metadata/train/synthetic21_train/soundscapes.tsv", "metadata/train/synthetic21_train/soundscapes.tsv"},
	},
	strong:     {orResampled("audio/train/strong_label_real"), []string{"metadata/train/audioset_strong.tsv"}},
	weak:       {orResampled("audio/train/weak"), []string{"metadata/train/weak.tsv"}},
	unlabeled:  {orResampled("audio/train/unlabel_in_domain"), nil},
	validation: {orResampled("audio/validation/validation"), []string{"metadata/validation/validation.tsv"}},
}

func orResampled(folders ...string) []string {
	for _, folder := range folders {
		folders = append(folders, folder+"_16k")
	}
	return folders
}

// Discover describes the data set in dir, which has the simple layout or is a DESED download.
func Discover(dir string) (Spec, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return Spec{}, fmt.Errorf("cannot read the data folder: %w", err)
	}
	spec, err := simpleLayout.find(dir)
	for _, root := range []string{"", "dataset", "dcase/dataset"} {
		if spec == (Spec{}) && err == nil {
			spec, err = desedLayout.find(filepath.Join(dir, root))
		}
	}
	if spec == (Spec{}) && err == nil {
		err = fmt.Errorf("%s is not a data folder: it has neither strong/ with strong.tsv, nor weak/ with weak.tsv, nor a DESED download", dir)
	}
	return spec, err
}

func (l layout) find(dir string) (Spec, error) {
	var spec Spec
	for k, source := range spec.sources() {
		folders, tables := l[k].folders, l[k].tables
		*source = Source{Audio: firstPresent(dir, folders), Table: firstPresent(dir, tables)}
		switch {
		case source.Audio == "" && source.Table != "":
			return Spec{}, fmt.Errorf("the folder %s is missing, which should hold the audio for %s", filepath.Join(dir, folders[0]), source.Table)
		case source.Audio != "" && source.Table == "" && tables != nil:
			return Spec{}, fmt.Errorf("the table %s is missing, which should hold the labels for %s", filepath.Join(dir, tables[0]), source.Audio)
		}
	}
	return spec, nil
}

// firstPresent ignores the letter case of a candidate's last element, as the system it came from may have.
func firstPresent(dir string, candidates []string) string {
	for _, candidate := range candidates {
		parent, name := filepath.Split(filepath.Join(dir, candidate))
		entries, _ := os.ReadDir(filepath.Clean(parent)) // no parent, no candidate
		for _, entry := range slices.Backward(entries) { // lower case first
			if strings.EqualFold(entry.Name(), name) {
				return filepath.Join(parent, entry.Name())
			}
		}
	}
	return ""
}
