package synth

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/internal/table"
	"github.com/resct/resct-gpu/metrics"
)

const (
	minSeconds, maxSeconds = 0.1, 3600
	maxClips               = 10_000_000
)

// Options say how many soundscapes each part gets. A part with none is not written.
type Options struct {
	Seed                                uint64
	Seconds                             float64 // the length of each soundscape
	Strong, Weak, Unlabeled, Validation int
}

type part struct {
	name   string
	clips  int
	format func(names []string, events [][]metrics.Event) ([]byte, error) // nil without a table
}

// Write makes a data folder in the simple layout. A soundscape depends only on the bank, the seed,
// its length, its part and its number. Nothing is overwritten: if dir holds anything already, the
// error is fs.ErrExist.
func Write(dir string, bank Bank, options Options) error {
	parts := []part{
		{"strong", options.Strong, formatEvents},
		{"weak", options.Weak, formatTags},
		{"unlabeled", options.Unlabeled, nil},
		{"validation", options.Validation, formatEvents},
	}
	if !(options.Seconds >= minSeconds && options.Seconds <= maxSeconds) {
		return fmt.Errorf("a soundscape of %g s is outside %g to %d s", options.Seconds, minSeconds, maxSeconds)
	}
	for _, p := range parts {
		if p.clips < 0 || p.clips > maxClips {
			return fmt.Errorf("%d %s soundscapes is outside 0 to %d", p.clips, p.name, maxClips)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("soundscapes need an empty folder, but %s: %w", filepath.Join(dir, entries[0].Name()), fs.ErrExist)
	}
	for number, p := range parts {
		if err := p.write(filepath.Join(dir, p.name), uint64(number), bank, options); err != nil {
			return err
		}
	}
	return nil
}

func (p part) write(folder string, number uint64, bank Bank, options Options) error {
	if p.clips == 0 {
		return nil
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	samples := int(math.Round(options.Seconds * float64(bank.Rate)))
	names, events := make([]string, p.clips), make([][]metrics.Event, p.clips)
	failures := make([]error, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for w := range failures {
		workers.Go(func() {
			for i := w; i < p.clips && failures[w] == nil; i += len(failures) {
				var scape []float32
				scape, events[i] = bank.mix(rand.New(rand.NewPCG(options.Seed, number<<32|uint64(i))), samples)
				names[i] = fmt.Sprintf("%s_%04d.wav", p.name, i)
				failures[w] = audio.WriteWAV(filepath.Join(folder, names[i]), scape, bank.Rate)
			}
		})
	}
	workers.Wait()
	if err := cmp.Or(failures...); err != nil || p.format == nil {
		return err
	}
	text, err := p.format(names, events)
	if err != nil {
		return err
	}
	return os.WriteFile(folder+".tsv", text, 0o666)
}

func formatEvents(names []string, events [][]metrics.Event) ([]byte, error) {
	var text bytes.Buffer
	out := table.NewEventWriter(&text, '\t')
	for i, name := range names {
		if err := out.Write(name, events[i]); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

func formatTags(names []string, events [][]metrics.Event) ([]byte, error) {
	rows := [][]string{{"filename", "event_labels"}}
	for i, name := range names {
		var labels []string
		for _, e := range events[i] {
			labels = append(labels, e.Label)
		}
		slices.Sort(labels)
		rows = append(rows, []string{name, strings.Join(slices.Compact(labels), ",")})
	}
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	out.Comma = '\t'
	err := out.WriteAll(rows)
	return text.Bytes(), err
}
