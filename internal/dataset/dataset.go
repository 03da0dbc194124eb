// Package dataset turns folders of recordings and their label tables into clips of one length,
// served from a memory-mapped cache.
package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/resct/resct-gpu/internal/audio"
	"github.com/resct/resct-gpu/metrics"
)

const maxClipSamples = 1 << 26

// Options say what clips to make and where to keep them.
type Options struct {
	Rate        int // in Hz
	ClipSamples int
	CacheDir    string // created if need be; data sets and simultaneous runs may share one
	// Progress, if set, is told of each recording decoded into the cache. Calls never overlap.
	Progress func(part string, done, total int)
}

// A Set is a loaded data set. An absent part is empty. All samples are read-only, and valid until Close.
type Set struct {
	Classes                            []string // sorted
	Synthetic, Strong, Weak, Unlabeled []Clip
	Validation                         Validation
	// Fingerprint changes with the files' names and sizes, the labels, the rate and the clip length,
	// but not when the data set is moved or copied.
	Fingerprint string
	Warnings    []string // for the user: what was left out, and why

	caches []*cache
}

// A Clip is one training example.
type Clip struct {
	Name    string  // the recording's path within its folder
	Start   int     // samples into the recording
	Samples []int16 // always ClipSamples long
	Gain    float32 // Gain × Samples[i] is the signal, with full scale at 1
	Events  []Event // frame-labelled parts only
	Tags    []int   // the classes present, ascending; for frame-labelled clips, those of Events
}

// An Event covers the samples from Onset up to, not including, Offset. It lies within its clip and is never empty.
type Event struct {
	Class         int // an index into Set.Classes
	Onset, Offset int
}

// Validation holds whole recordings, with their truth as the table gives it.
type Validation struct {
	Recordings []Recording
	Truth      metrics.Events     // by Recording.Name
	Durations  map[string]float64 // by Recording.Name, in seconds
}

// Load checks the whole data set, decodes what the cache lacks and cuts the clips.
func Load(ctx context.Context, spec Spec, options Options) (*Set, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	// Whatever the tables alone can show is reported before any decoding starts.
	var parts [kinds]*part
	for k, source := range spec.sources() {
		var err error
		if parts[k], err = readPart(kind(k), *source); err != nil {
			return nil, err
		}
	}
	classes, warnings, err := settleClasses(parts)
	if err != nil {
		return nil, err
	}
	set := &Set{Classes: classes, Warnings: append(omissions(parts), warnings...), Fingerprint: fingerprint(parts, options)}
	for _, p := range parts {
		if err := set.add(ctx, p, options); err != nil {
			return nil, errors.Join(err, set.Close())
		}
	}
	return set, nil
}

// Close unmaps the cache.
func (s *Set) Close() error {
	var err error
	for _, c := range s.caches {
		err = errors.Join(err, c.close())
	}
	s.caches = nil
	return err
}

func (o Options) validate() error {
	switch {
	case o.Rate < audio.MinRate || o.Rate > audio.MaxRate:
		return fmt.Errorf("a sampling rate of %d Hz is outside %d to %d Hz", o.Rate, audio.MinRate, audio.MaxRate)
	case o.ClipSamples < 1 || o.ClipSamples > maxClipSamples:
		return fmt.Errorf("a clip of %d samples is outside 1 to %d", o.ClipSamples, maxClipSamples)
	case o.CacheDir == "":
		return errors.New("no folder is named for the clip cache")
	}
	return nil
}

func (s *Set) add(ctx context.Context, p *part, options Options) error {
	if len(p.files) == 0 {
		return nil
	}
	c, err := openCache(ctx, p, options)
	if err != nil {
		return err
	}
	s.caches = append(s.caches, c)
	recordings := c.recordings(p)
	if err := p.checkTimes(recordings); err != nil {
		return err
	}
	if p.kind == validation {
		s.Validation = newValidation(p, recordings)
		return nil
	}
	clips := [...]*[]Clip{synthetic: &s.Synthetic, strong: &s.Strong, weak: &s.Weak, unlabeled: &s.Unlabeled}[p.kind]
	cutter := cutter{s.Classes, options.Rate, options.ClipSamples}
	var tooLong []int
	for i, f := range p.files {
		cut := cutter.cut(recordings[i], f.labels, p.kind == weak)
		if p.kind == weak && len(cut) > 1 && len(f.labels) > 0 { // "nothing is heard" holds for every clip
			tooLong = append(tooLong, i)
		}
		*clips = append(*clips, cut...)
	}
	return p.refuseLong(tooLong, recordings, options)
}

func newValidation(p *part, recordings []Recording) Validation {
	v := Validation{recordings, metrics.Events{}, map[string]float64{}}
	for i, f := range p.files {
		events := make([]metrics.Event, len(f.labels))
		for j, l := range f.labels {
			events[j] = l.Event
		}
		v.Truth[f.name], v.Durations[f.name] = events, recordings[i].Duration
	}
	return v
}

func fingerprint(parts [kinds]*part, options Options) string {
	hash := sha256.New()
	fmt.Fprintln(hash, options.Rate, options.ClipSamples)
	for _, p := range parts {
		for _, f := range p.files {
			fmt.Fprintf(hash, "%s %q %d\n", p.kind, f.name, f.size)
			for _, l := range f.labels {
				fmt.Fprintf(hash, "%q %g %g\n", l.Label, l.Onset, l.Offset)
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
