package synth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/internal/parallel"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

const (
	minSeconds, maxSeconds = 0.1, 3600
	maxClips               = 10_000_000
	maxEvents              = 10_000
	maxSNR                 = 100
)

// Options say how many soundscapes each part gets, and what they are like. A part with none is not written.
type Options struct {
	Seed    uint64
	Seconds float64 // the length of each soundscape
	// Synthetic and Strong are alike, except that the first events of Synthetic cycle through the classes, so that none is missed.
	Synthetic, Strong, Weak, Unlabeled, Validation int

	MostEvents int    // in a soundscape; if 0, one more than half its seconds
	SNR        *Range // if nil, DefaultSNR
	// Progress, if set, is called after each soundscape. Calls never overlap.
	Progress func(done, total int)
}

type part struct {
	name   string
	clips  int
	format *labels.Format // nil without a table
}

// The position of a part here selects its random numbers, so the order must not change.
func (o Options) parts() []part {
	return []part{
		{"strong", o.Strong, &labels.TSV},
		{"weak", o.Weak, &labels.ClipLabels},
		{"unlabeled", o.Unlabeled, nil},
		{"validation", o.Validation, &labels.TSV},
		{"synthetic", o.Synthetic, &labels.TSV},
	}
}

// Validate reports the first option that is out of its range.
func (o Options) Validate() error {
	for _, p := range o.parts() {
		if p.clips < 0 || p.clips > maxClips {
			return fmt.Errorf("%d %s soundscapes is outside 0 to %d", p.clips, p.name, maxClips)
		}
	}
	switch {
	case !(o.Seconds >= minSeconds && o.Seconds <= maxSeconds):
		return fmt.Errorf("a soundscape of %g s is outside %g to %d s", o.Seconds, minSeconds, maxSeconds)
	case o.MostEvents < 0 || o.MostEvents > maxEvents:
		return fmt.Errorf("%d events in a soundscape is outside 1 to %d", o.MostEvents, maxEvents)
	case o.SNR != nil && !(-maxSNR <= o.SNR.Low && o.SNR.Low <= o.SNR.High && o.SNR.High <= maxSNR):
		return fmt.Errorf("an SNR from %g to %g dB is not a rising range within ±%d dB", o.SNR.Low, o.SNR.High, maxSNR)
	}
	return nil
}

// checkEmpty gives an error that wraps fs.ErrExist if dir holds anything.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("soundscapes need an empty folder, but %s: %w; choose another --out", filepath.Join(dir, entries[0].Name()), fs.ErrExist)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Write makes a data folder in the simple layout. A soundscape depends only on the bank, the options that
// describe it, its part and its number. The folder must be empty or absent, and after a failure holds nothing.
func Write(ctx context.Context, dir string, bank Bank, options Options) error {
	if err := cmp.Or(options.Validate(), checkEmpty(dir)); err != nil {
		return err
	}
	if options.Synthetic > 0 && options.Synthetic < len(bank.Classes) {
		return fmt.Errorf("%d classes need at least as many soundscapes, not %d", len(bank.Classes), options.Synthetic)
	}
	done, total := 0, options.Synthetic+options.Strong+options.Weak+options.Unlabeled+options.Validation
	progress := func(_, _ int) {
		if done++; options.Progress != nil {
			options.Progress(done, total)
		}
	}
	var made []string
	for number, p := range options.parts() {
		if p.clips == 0 {
			continue
		}
		folder := filepath.Join(dir, p.name)
		err := cmp.Or(os.MkdirAll(dir, 0o777), os.Mkdir(folder, 0o777)) // of two simultaneous calls, one fails here
		if err == nil {
			made, err = append(made, folder), p.write(ctx, folder, uint64(number), bank, options, progress)
		}
		if err != nil {
			for _, folder := range made {
				err = errors.Join(err, os.RemoveAll(folder), os.RemoveAll(folder+".tsv"))
			}
			return err
		}
	}
	return nil
}

func (p part) write(ctx context.Context, folder string, number uint64, bank Bank, o Options, progress func(done, total int)) error {
	if p.name == "validation" && bank.Validation != nil {
		bank = *bank.Validation
	}
	names, events := make([]string, p.clips), make([][]metrics.Event, p.clips)
	err := parallel.For(ctx, p.clips, progress, func(i int) error {
		var first *Class
		if p.name == "synthetic" {
			first = &bank.Classes[i%len(bank.Classes)]
		}
		var scape []float32
		scape, events[i] = bank.mix(rand.New(rand.NewPCG(o.Seed, number<<32|uint64(i))), o, first)
		names[i] = fmt.Sprintf("%s_%04d.wav", p.name, i)
		return audio.WriteWAV(filepath.Join(folder, names[i]), scape, bank.Rate)
	})
	if err != nil || p.format == nil {
		return err
	}
	var text bytes.Buffer
	table := p.format.NewWriter(&text, bank.Rate)
	for i, name := range names {
		if err := table.Write(name, events[i], true); err != nil {
			return err
		}
	}
	return os.WriteFile(folder+".tsv", text.Bytes(), 0o666)
}
