package cpu

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// memoryLimit is the bytes that the machine has or, if fewer, that the process's control groups allow.
func memoryLimit() uint64 {
	limit := cgroupLimit(os.DirFS("/"))
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = min(limit, uint64(info.Totalram)*uint64(info.Unit)) //nolint:unconvert // narrower on 32-bit systems
	}
	return limit
}

// cgroupLimit is the lowest limit of the process's control groups, of either version, and their ancestors.
func cgroupLimit(root fs.FS) uint64 {
	limit := uint64(math.MaxUint64)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without the file there is no limit
	for entry := range strings.Lines(string(groups)) {
		_, entry, _ = strings.Cut(strings.TrimSpace(entry), ":")
		controllers, group, _ := strings.Cut(entry, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for folder := path.Join(mount, group); strings.HasPrefix(folder, mount); folder = path.Dir(folder) {
			text, _ := fs.ReadFile(root, path.Join(folder, file))
			if bytes, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, bytes)
			}
		}
	}
	return limit
}

// preferHugePages spares the processor most of its page walks. It is only advice, so a refusal changes nothing.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
