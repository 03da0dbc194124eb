package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/edsrzf/mmap-go"

	"github.com/resct/resct-gpu/fingerprint"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/parallel"
	"github.com/resct/resct-gpu/internal/version"
	"github.com/resct/resct-gpu/internal/wording"
)

// cacheVersion must change whenever the same files would give other bytes.
const cacheVersion = 8

// A cache is one part's file: samples in the machine's byte order, the index, and
// in the last eight bytes the index's position.
type cache struct {
	file    *os.File // open only while the cache is being opened
	mapped  mmap.MMap
	entries map[key]*entry
}

type index struct {
	Version int
	Entries []entry
}

// A key identifies one version of a recording. Its field names, and those of index, entry and extent, are stored.
type key struct {
	Name     string
	Stamp    version.Stamp
	IsTagged bool // it has clip labels, so it needs a montage if it is long
}

func keyOf(f *file) key { return key{f.name, f.stamp, f.kind == weak && hasLabels(f)} }

// An entry without extents is a recording that could not be read.
type entry struct {
	Key      key
	Duration float64
	Length   int
	Rate     int // the recording's own
	Digest   uint64
	Checksum uint32
	Warnings []string
	IsMended bool // the mean of its channels was replaced somewhere
	Extents  []extent
	Montage  []extent // one or none
	Print    fingerprint.Print
}

// An extent locates a segment, in samples from the start of the file.
type extent struct {
	Offset, Length int
	Gain           float32
}

const (
	sampleBytes  = 2
	trailerBytes = 8
)

// openCache maps a part's cache, after decoding what it lacks, and gives each file its recording or its failure.
func openCache(ctx context.Context, p *part, options Options) (mmap.MMap, error) {
	folder, err := filepath.Abs(p.Audio)
	if err != nil {
		return nil, err
	}
	// The name does not depend on the recordings, so that a rebuilt cache replaces the stale one.
	form := fmt.Append(nil, folder, options.Rate, options.ClipSamples)
	if options.Channel != 0 {
		form = fmt.Append(form, " channel ", options.Channel)
	}
	name := sha256.Sum256(form)
	path := filepath.Join(options.CacheDir, fmt.Sprintf("%s-%x.clips", p.kind, name[:8]))
	if err := parallel.For(ctx, len(p.files), nil, func(i int) error { p.files[i].stamp = version.Of(p.files[i].path); return nil }); err != nil {
		return nil, err
	}
	c := &cache{}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		if found, err := mapCache(file); err == nil {
			c = found
		}
	}
	if !c.isCurrent(ctx, p.files, options) {
		stale := c
		defer func() { _ = stale.mapped.Unmap() }() // it was only read, or there was none
		if c, err = buildCache(ctx, path, p, options, stale); err != nil {
			return nil, err
		}
	}
	var mended []string
	for _, f := range p.files {
		e := c.entries[keyOf(f)]
		if e.IsMended {
			mended = append(mended, f.name)
		}
		f.duration, f.digest, f.checksum = e.Duration, e.Digest, e.Checksum
		f.ownRate, f.warnings = e.Rate, e.Warnings
		f.recording = Recording{Name: f.name, Duration: e.Duration, length: e.Length, segments: c.segments(e.Extents), montage: c.segments(e.Montage)}
		f.print = e.Print
	}
	if mended != nil {
		p.notef("The mean of the channels would lose sounds in %s (%s), so there the channel or mix that loses least is used.",
			wording.Count(len(mended), "recording"), wording.Abridge(mended))
	}
	return c.mapped, nil
}

// isCurrent reports whether the cache can be used as it is. It retries the recordings that could not be read before,
// since the cause may have been a disk or a permission.
func (c *cache) isCurrent(ctx context.Context, files []*file, options Options) bool {
	var failed []*file
	for _, f := range files {
		if e := c.entries[keyOf(f)]; e == nil {
			return false
		} else if e.Extents == nil {
			failed = append(failed, f)
		}
	}
	_, err := measureAll(ctx, failed, options, nil)
	return err == nil && !slices.ContainsFunc(failed, func(f *file) bool { return f.failure == nil })
}

func mapCache(file *os.File) (*cache, error) {
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	var x index
	end := len(mapped) - trailerBytes
	if end >= 0 {
		start := min(binary.LittleEndian.Uint64(mapped[end:]), uint64(end))
		err = gob.NewDecoder(bytes.NewReader(mapped[start:end])).Decode(&x)
	}
	if err != nil || x.Version != cacheVersion {
		return nil, errors.Join(errors.New("its index is damaged"), mapped.Unmap())
	}
	c := &cache{file, mapped, make(map[key]*entry, len(x.Entries))}
	for i := range x.Entries {
		c.entries[x.Entries[i].Key] = &x.Entries[i]
	}
	return c, nil
}

func (c *cache) segments(extents []extent) (segments []segment) {
	samples := graph.Cast[int16](c.mapped)
	for _, x := range extents {
		segments = append(segments, segment{samples[x.Offset:][:x.Length:x.Length], x.Gain})
	}
	return segments
}
