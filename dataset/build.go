package dataset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"github.com/resct/resct-gpu/fingerprint"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/parallel"
)

// A builder decodes a part into a cache file. Workers reserve space in the file as they go, so the recordings'
// lengths need not be known beforehand.
type builder struct {
	Options
	out     *os.File
	stale   *cache                  // from which unchanged recordings are copied
	claimed atomic.Int64            // samples
	abort   context.CancelCauseFunc // stops all workers when the cache itself fails
}

func buildCache(ctx context.Context, path string, p *part, options Options, stale *cache) (*cache, error) {
	if err := os.MkdirAll(options.CacheDir, 0o777); err != nil {
		return nil, cacheError(err)
	}
	removeAbandoned(path)
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(options.CacheDir), renameio.WithPermissions(0o666))
	if err != nil {
		return nil, cacheError(err)
	}
	defer func() { _ = pending.Cleanup() }()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	b := &builder{Options: options, out: pending.File, stale: stale, abort: abort}
	entries, err := b.decodeAll(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := b.writeIndex(index{cacheVersion, entries}); err != nil {
		return nil, cacheError(err)
	}
	// Map the file before renaming it: afterwards, another run could replace it.
	c, err := mapCache(pending.File)
	if err != nil {
		return nil, cacheError(err)
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return nil, cacheError(errors.Join(err, c.mapped.Unmap()))
	}
	return c, nil
}

func cacheError(err error) error { return fmt.Errorf("cannot write the clip cache: %w", err) }

// removeAbandoned deletes the temporary files of builds that were killed. A running build writes constantly, so its
// file is never an hour old.
func removeAbandoned(path string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(dir))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "."+name) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // a failure only wastes disk space
		}
	}
}

// buffers serve one recording after another.
type buffers struct {
	signal    []float32
	quantised []int16
	sketch    *fingerprint.Sketch
}

// decodeAll goes on after an unreadable recording, and stores the error in its file's failure.
func (b *builder) decodeAll(ctx context.Context, p *part) ([]entry, error) {
	entries := make([]entry, len(p.files))
	progress := func(done, total int) {
		if b.Progress != nil {
			b.Progress(p.kind.String(), done, total)
		}
	}
	pool := sync.Pool{New: func() any {
		return &buffers{make([]float32, 2*b.ClipSamples), make([]int16, 2*b.ClipSamples), fingerprint.NewSketch(b.Rate)}
	}}
	return entries, parallel.For(ctx, len(p.files), progress, func(i int) error {
		f, own := p.files[i], pool.Get().(*buffers)
		defer pool.Put(own)
		if known := b.stale.entries[keyOf(f)]; known != nil && known.Extents != nil {
			entries[i] = *known
			entries[i].Extents = b.carryOver(known.Extents, known.Length, own.quantised)
			entries[i].Montage = b.carryOver(known.Montage, known.Length, own.quantised)
		} else if entries[i], f.failure = b.decode(ctx, f, own); f.failure != nil {
			entries[i] = entry{Key: keyOf(f)}
		}
		return nil
	})
}

// carryOver copies segments from the stale cache. It reads the file and not its mapping, so that a rebuild takes little memory.
func (b *builder) carryOver(extents []extent, length int, buffer []int16) (moved []extent) {
	for _, x := range extents {
		samples := buffer[:min(x.Length, length)]
		if _, err := b.stale.file.ReadAt(graph.Cast[byte](samples), int64(x.Offset)*sampleBytes); err != nil {
			b.abort(cacheError(err))
		}
		moved = append(moved, b.write(samples, x.Gain))
	}
	return moved
}

// decode stores one recording. It reads two clips ahead, to know which segment is the last.
func (b *builder) decode(ctx context.Context, f *file, own *buffers) (entry, error) {
	e := entry{Key: keyOf(f)}
	reader, err := b.open(f.path)
	if err != nil {
		return e, err
	}
	defer reader.Close()
	reader.KeepChannels()
	own.sketch.Reset()
	m, signal, quantised := meter{}, own.signal, own.quantised
	montage := newMontage(b.ClipSamples)
	store := func(segment []float32) extent { return b.write(quantised[:len(segment)], quantise(quantised, segment)) }
	for held := 0; err == nil; held = copy(signal, signal[b.ClipSamples:]) {
		var n int
		n, err = reader.Read(signal[held:])
		segment := signal[:b.ClipSamples]
		if errors.Is(err, io.EOF) {
			segment = signal[:held+n]
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return e, err
		}
		e.IsMended = reader.Mend(segment, m.samples) || e.IsMended
		m.add(segment)
		own.sketch.Add(segment)
		e.Extents = append(e.Extents, store(segment))
		if isLong := err == nil || m.samples > b.ClipSamples+b.ClipSamples/remainderRatio; isLong && e.Key.IsTagged {
			montage.add(segment)
		}
	}
	e.Duration, e.Length, e.Digest = reader.Duration(), m.samples, m.digest()
	e.Rate, e.Warnings = reader.Rate(), reader.Warnings()
	if montage.seen > 0 {
		e.Montage = []extent{store(montage.join(b.ClipSamples))}
	}
	e.Checksum, err = fingerprint.Checksum(f.path)
	if e.Print = own.sketch.Print(); e.Print.Frames == nil && e.Digest != silence {
		e.Print.Checksum = e.Checksum
	}
	return e, err
}

// write stores one segment. A short one's padding is left as a hole, which reads as zeros.
func (b *builder) write(samples []int16, gain float32) extent {
	x := extent{Length: max(len(samples), b.ClipSamples), Gain: gain}
	x.Offset = int(b.claimed.Add(int64(x.Length))) - x.Length
	if _, err := b.out.WriteAt(graph.Cast[byte](samples), int64(x.Offset)*sampleBytes); err != nil {
		b.abort(cacheError(err))
	}
	return x
}

func (b *builder) writeIndex(x index) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(x); err != nil {
		return err
	}
	start := b.claimed.Load() * sampleBytes
	_, err := b.out.WriteAt(binary.LittleEndian.AppendUint64(encoded.Bytes(), uint64(start)), start)
	return err
}
