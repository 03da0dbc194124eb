//go:build !linux && !darwin

package cpu

import "math"

// memoryLimit leaves it to the system to refuse a mapping.
func memoryLimit() uint64 { return math.MaxUint64 }

func preferHugePages([]byte) {}
