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
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// cacheVersion must change whenever the same files would give other bytes.
const cacheVersion = 1

// A cache is one part's file: samples in the machine's byte order, the index, and
// in the last eight bytes the index's position.
type cache struct {
	mapped mmap.MMap
	index  index
}

type index struct {
	Stamp   [sha256.Size]byte
	Entries []entry // in the order of the part's files
}

type entry struct {
	Duration float64
	Length   int
	Extents  []extent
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

// openCache maps a part's cache, after building it if it is absent, stale or damaged.
func openCache(ctx context.Context, p *part, options Options) (*cache, error) {
	folder, err := filepath.Abs(p.Audio)
	if err != nil {
		return nil, err
	}
	// The name leaves out the files, so that a rebuilt cache replaces its stale forerunner.
	name := sha256.Sum256(fmt.Append(nil, folder, options.Rate, options.ClipSamples))
	path := filepath.Join(options.CacheDir, fmt.Sprintf("%s-%x.clips", p.kind, name[:8]))
	stamp := stampOf(p, options)
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		if c, err := mapCache(file, stamp); err == nil {
			return c, nil
		}
	}
	return buildCache(ctx, path, p, options, stamp)
}

func stampOf(p *part, options Options) [sha256.Size]byte {
	described := fmt.Appendln(nil, cacheVersion, options.Rate, options.ClipSamples)
	for _, f := range p.files {
		described = fmt.Appendf(described, "%q %d %d\n", f.name, f.size, f.modified)
	}
	return sha256.Sum256(described)
}

func mapCache(file *os.File, stamp [sha256.Size]byte) (*cache, error) {
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	c := &cache{mapped: mapped}
	if !c.readIndex() || c.index.Stamp != stamp {
		return nil, errors.Join(errors.New("its index is stale or damaged"), c.close())
	}
	return c, nil
}

func (c *cache) readIndex() bool {
	end := len(c.mapped) - trailerBytes
	if end < 0 {
		return false
	}
	start := binary.LittleEndian.Uint64(c.mapped[end:])
	return start < uint64(end) && gob.NewDecoder(bytes.NewReader(c.mapped[start:end])).Decode(&c.index) == nil
}

func (c *cache) recordings(p *part) []Recording {
	samples := unsafe.Slice((*int16)(unsafe.Pointer(&c.mapped[0])), len(c.mapped)/sampleBytes)
	recordings := make([]Recording, len(p.files))
	for i, e := range c.index.Entries {
		r := Recording{Name: p.files[i].name, Duration: e.Duration, length: e.Length}
		for _, x := range e.Extents {
			r.segments = append(r.segments, segment{samples[x.Offset:][:x.Length:x.Length], x.Gain})
		}
		recordings[i] = r
	}
	return recordings
}

func (c *cache) close() error { return c.mapped.Unmap() }
