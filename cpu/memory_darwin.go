package cpu

import (
	"math"

	"golang.org/x/sys/unix"
)

func memoryLimit() uint64 {
	bytes, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxUint64
	}
	return bytes
}

func preferHugePages([]byte) {}
