package dataset

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Prefetch asks the system to read clips from the disk, and does not wait for them. It does not read their samples,
// so it is safe even after their set is closed.
func Prefetch(clips []Clip) {
	for _, clip := range clips {
		start := uintptr(unsafe.Pointer(unsafe.SliceData(clip.Samples)))
		inPage := start % uintptr(os.Getpagesize())
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start-inPage, inPage+uintptr(len(clip.Samples)*sampleBytes), unix.MADV_WILLNEED) // only a hint
	}
}
