package dataset

import (
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// This file has the cache's locks and its questions to the file system. Locks only save work and protect files from
// removal, so the cache also works where there are none.

// hold keeps all processes from removing a file of the cache. It ends with the process, however that ends.
func hold(path string) io.Closer {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	_ = lock.RLock()
	return lock
}

// unlessHeld runs work if no process holds the file. Without locks, it takes one that was used in the last day for held.
func unlessHeld(path string, work func()) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryLock()
	if info, statErr := os.Stat(path); err != nil && statErr == nil {
		isFree = time.Since(info.ModTime()) > 24*time.Hour
	}
	if isFree {
		work()
	}
}

func removeUnlessHeld(path string) {
	unlessHeld(path, func() { _ = os.Remove(path) }) // a failure only wastes space
}

// takeTurn waits until no other process has the turn that a path stands for, and calls waiting if one has.
func takeTurn(ctx context.Context, path string, waiting func()) (end func()) {
	lock := flock.New(path, flock.SetPermissions(0o666))
	if isMine, err := lock.TryLock(); !isMine && err == nil {
		waiting()
		_, _ = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	return func() {
		_ = lock.Close()
		removeUnlessHeld(path)
	}
}

// freeBytes returns the space that is left in a folder, if the system knows it.
func freeBytes(dir string) (free int64, isKnown bool) {
	var s unix.Statfs_t
	if unix.Statfs(dir, &s) != nil || s.Blocks == 0 {
		return 0, false
	}
	return int64(s.Bavail) * int64(s.Bsize), true //nolint:unconvert // the types differ between systems
}

// storedBytes leaves out a file's holes.
func storedBytes(info fs.FileInfo) int64 { return 512 * info.Sys().(*syscall.Stat_t).Blocks }
