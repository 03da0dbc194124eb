// Package version tells versions of a file apart without reading it.
package version

import "golang.org/x/sys/unix"

// A Stamp differs after any edit, and between files that swap names. Size and modification time alone do not: recorders
// on one schedule give their files the same, and tools put the time back after an edit. No program can set Changed.
type Stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// Of returns the stamp of the file that a path leads to, or the zero stamp if there is none.
func Of(path string) Stamp {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil {
		return Stamp{}
	}
	return Stamp{s.Size, s.Mtim.Nano(), s.Ctim.Nano(), s.Ino}
}
