package synth

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/dataset"
	"github.com/resct/resct-gpu/internal/wording"
)

// MaxSemitones is the widest change of pitch.
const MaxSemitones = 12

// A Library says where a bank's recordings are, and how to play them.
type Library struct {
	// Dir has a folder for each class, and may have one named background. Or, as for Scaper, the classes are in foreground.
	Dir         string
	Backgrounds []string // more folders of them: names in Dir, or paths
	Rate        int
	Longest     float64 // seconds of a sound
	Semitones   float64 // by which a sound may be higher or lower
	// KeepUnheard sets a fifth of the recordings of each class, and of the backgrounds, aside for validation.
	KeepUnheard bool
	CacheDir    string // for the decoded recordings, so that a bank may be larger than memory
	Progress    func(done, total int)
}

// An OpenBank is valid until Close.
type OpenBank struct {
	Bank
	Warnings []string

	library Library
	decoded []*dataset.Set
}

// Close unmaps the recordings.
func (b *OpenBank) Close() (err error) {
	for _, set := range b.decoded {
		err = errors.Join(err, set.Close())
	}
	return err
}

// Open decodes the recordings, and finds the sounds in them.
func (l Library) Open(ctx context.Context) (*OpenBank, error) {
	b := &OpenBank{Bank: Bank{Rate: l.Rate, Background: room, Unheard: &Bank{Rate: l.Rate, Background: room}}, library: l}
	classes, backgrounds, err := b.findFolders()
	if err != nil {
		return nil, err
	}
	if err = b.addBackgrounds(ctx, backgrounds); err == nil {
		err = b.addClasses(ctx, classes)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *OpenBank) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

func (b *OpenBank) findFolders() (classes, backgrounds []string, err error) {
	dir := b.library.Dir
	if classes, err = b.soundFolders(dir); err != nil {
		return nil, nil, err
	}
	for _, name := range b.library.Backgrounds {
		if i := slices.IndexFunc(classes, func(folder string) bool { return isNamed(folder, name) }); i >= 0 {
			name = classes[i]
		}
		backgrounds = append(backgrounds, name)
	}
	for _, folder := range classes {
		if dataset.IsBackground(filepath.Base(folder)) {
			backgrounds = append(backgrounds, folder)
		}
	}
	if i := slices.IndexFunc(classes, func(folder string) bool { return isNamed(folder, "foreground") }); i >= 0 {
		classes, err = b.soundFolders(classes[i])
	}
	classes = slices.DeleteFunc(classes, func(folder string) bool { return slices.Contains(backgrounds, folder) })
	if err == nil && len(classes) == 0 {
		err = fmt.Errorf("%s has no classes: make a folder of recordings in it for each", dir)
	}
	slices.Sort(backgrounds)
	return classes, slices.Compact(backgrounds), err
}

// isNamed takes a folder's own name, or any path to it.
func isNamed(folder, name string) bool {
	a, _ := os.Stat(folder)
	b, _ := os.Stat(name)
	return strings.EqualFold(filepath.Base(folder), filepath.Clean(name)) || os.SameFile(a, b)
}

// holdsSoundscapes keeps an earlier result within the bank from becoming a class.
func holdsSoundscapes(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "synthetic.tsv"))
	return err == nil
}

// soundFolders lists the folders in dir that hold recordings.
func (b *OpenBank) soundFolders(dir string) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the bank: %w", err)
	}
	var loose []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || holdsSoundscapes(path) {
			continue
		}
		switch inside, err := audio.List(path); {
		case audio.HasExtension(path):
			loose = append(loose, entry.Name())
		case err != nil:
			return nil, err
		case len(inside) > 0 && inside[0] != path:
			folders = append(folders, path)
		}
	}
	if loose != nil {
		b.warnf("recordings in %s that are in no class's folder are not used: %s", dir, wording.Abridge(loose))
	}
	return folders, nil
}

func (b *OpenBank) readSources(ctx context.Context, folder string, floorDB, pauseSeconds float64) (sources []source, err error) {
	l := b.library
	recordings, set, err := dataset.Decode(ctx, folder, dataset.Options{
		Rate: l.Rate, ClipSamples: l.Rate, CacheDir: l.CacheDir, Progress: func(_ string, done, total int) { l.Progress(done, total) },
	})
	if err != nil {
		return nil, err
	}
	b.decoded, b.Warnings = append(b.decoded, set), append(b.Warnings, set.Warnings...)
	for _, r := range recordings {
		if spans := soundingSpans(r, l.Rate, floorDB, pauseSeconds); len(spans) > 0 {
			sources = append(sources, source{r, spans})
		} else {
			b.warnf("%s is silent, and is skipped", filepath.Join(folder, r.Name))
		}
	}
	if sources == nil {
		return nil, fmt.Errorf("all recordings in %s are silent", folder)
	}
	return sources, nil
}

// split sets sources aside by their names, so that every seed keeps the same ones unheard.
func (b *OpenBank) split(sources []source) (heard, unheard []source) {
	if !b.library.KeepUnheard || len(sources) < 2 {
		return sources, nil
	}
	slices.SortStableFunc(sources, func(a, b source) int {
		x, y := sha256.Sum256([]byte(a.Name)), sha256.Sum256([]byte(b.Name))
		return bytes.Compare(x[:], y[:])
	})
	n := max(len(sources)/5, 1)
	return sources[n:], sources[:n]
}

func (b *OpenBank) addBackgrounds(ctx context.Context, folders []string) error {
	var all []source
	for _, folder := range folders {
		sources, err := b.readSources(ctx, folder, silentDB, math.Inf(1))
		if err != nil {
			return err
		}
		all = append(all, sources...)
	}
	if all == nil {
		b.warnf("there are no backgrounds, so computed noise serves; a detector needs real ones: name their folder with --background")
		return nil
	}
	heard, unheard := b.split(all)
	if unheard == nil {
		unheard = heard
	}
	b.Background = func(rng *rand.Rand, samples int) []float32 { return drawBackground(rng, heard, samples) }
	b.Unheard.Background = func(rng *rand.Rand, samples int) []float32 { return drawBackground(rng, unheard, samples) }
	return nil
}

func (b *OpenBank) addClasses(ctx context.Context, folders []string) error {
	l := b.library
	var single []string
	for _, folder := range folders {
		label := norm.NFC.String(strings.TrimSpace(filepath.Base(folder)))
		if label == "" || strings.ContainsFunc(label, unicode.IsControl) {
			return fmt.Errorf("the name of the folder %q cannot be a class's", folder)
		}
		sources, err := b.readSources(ctx, folder, audibleDB, sameClassGapSeconds)
		if err != nil {
			return err
		}
		class := func(sources []source) Class {
			return Class{label, func(rng *rand.Rand) []float32 {
				return drawEvent(rng, sources, max(int(l.Longest*float64(l.Rate)), 1), l.Semitones)
			}}
		}
		heard, unheard := b.split(sources)
		b.Classes = append(b.Classes, class(heard))
		if unheard != nil {
			b.Unheard.Classes = append(b.Unheard.Classes, class(unheard))
		} else if l.KeepUnheard {
			single = append(single, label)
		}
	}
	switch {
	case len(single) == len(folders):
		return errors.New("validation needs sounds of its own, but each class has only one recording: add more, or give --validation 0")
	case single != nil:
		b.warnf("validation leaves out the classes that have only one recording: %s", wording.Abridge(single))
	}
	return nil
}
