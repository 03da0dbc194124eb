package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/google/renameio/v2"

	"github.com/resct/resct-gpu/internal/audio"
)

// A builder decodes a part into a cache file. Workers claim space as they go, so no length need be known ahead.
type builder struct {
	Options
	out     *os.File
	claimed atomic.Int64 // samples
	abort   context.CancelCauseFunc
}

func buildCache(ctx context.Context, path string, p *part, options Options, stamp [sha256.Size]byte) (*cache, error) {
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
	b := &builder{Options: options, out: pending.File, abort: abort}
	entries, err := b.decodeAll(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := b.writeIndex(index{stamp, entries}); err != nil {
		return nil, cacheError(err)
	}
	// Mapped before it has its name, the file cannot be swapped by another run.
	c, err := mapCache(pending.File, stamp)
	if err != nil {
		return nil, cacheError(err)
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return nil, cacheError(errors.Join(err, c.close()))
	}
	return c, nil
}

func cacheError(err error) error { return fmt.Errorf("cannot write the clip cache: %w", err) }

// removeAbandoned deletes what killed builds of this cache left. A live build writes all the time.
func removeAbandoned(path string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(dir))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "."+name) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // only space is at stake
		}
	}
}

// decodeAll goes on after an unreadable recording, so that the user hears of them all at once.
func (b *builder) decodeAll(ctx context.Context, p *part) ([]entry, error) {
	entries, unreadable := make([]entry, len(p.files)), make([]error, len(p.files))
	var next atomic.Int64
	var workers sync.WaitGroup
	var progress sync.Mutex
	done := 0
	for range min(runtime.GOMAXPROCS(0), len(p.files)) {
		workers.Go(func() {
			signal, quantised := make([]float32, 2*b.ClipSamples), make([]int16, 2*b.ClipSamples)
			for i := int(next.Add(1) - 1); i < len(p.files) && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				entries[i], unreadable[i] = b.decode(ctx, p.files[i].path, signal, quantised)
				progress.Lock()
				if done++; b.Progress != nil {
					b.Progress(p.kind.String(), done, len(p.files))
				}
				progress.Unlock()
			}
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return entries, firstFew(slices.DeleteFunc(unreadable, func(err error) bool { return err == nil }))
}

// decode stores one recording. It reads two clips ahead, to know which segment is the last.
func (b *builder) decode(ctx context.Context, path string, signal []float32, quantised []int16) (e entry, err error) {
	reader, err := audio.Open(path, b.Rate)
	if err != nil {
		return e, err
	}
	defer reader.Close()
	for held := 0; ctx.Err() == nil; held = copy(signal, signal[b.ClipSamples:]) {
		n, err := reader.Read(signal[held:])
		e.Length += n
		switch {
		case errors.Is(err, io.EOF):
			e.Extents, e.Duration = append(e.Extents, b.store(signal[:held+n], quantised)), reader.Duration()
			return e, nil
		case err != nil:
			return e, err
		}
		e.Extents = append(e.Extents, b.store(signal[:b.ClipSamples], quantised))
	}
	return e, ctx.Err()
}

// store writes one segment. A short one's padding is left as a hole, which reads as zeros.
func (b *builder) store(signal []float32, quantised []int16) extent {
	x := extent{Length: max(len(signal), b.ClipSamples), Gain: quantise(quantised, signal)}
	x.Offset = int(b.claimed.Add(int64(x.Length))) - x.Length
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&quantised[0])), len(signal)*sampleBytes)
	if _, err := b.out.WriteAt(raw, int64(x.Offset)*sampleBytes); err != nil {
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
