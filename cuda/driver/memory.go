//go:build cuda

package driver

// #include <cuda.h>
import "C"

import (
	"unsafe"

	"gorgonia.org/cu"
)

// Pointer is an address in device memory, as wide as a kernel's pointers.
type Pointer uint64

// Alloc returns uninitialised device memory, aligned to 256 bytes. The size must be positive.
func Alloc(bytes int) (Pointer, error) {
	p, err := cu.MemAlloc(int64(bytes))
	return Pointer(p), checkCu("cuMemAlloc", err)
}

// Free releases memory from [Alloc].
func Free(p Pointer) error {
	return checkCu("cuMemFree", cu.MemFree(cu.DevicePtr(p)))
}

// AllocPinned returns uninitialised page-locked host memory, for [Stream.Upload].
func AllocPinned(bytes int) ([]byte, error) {
	var p unsafe.Pointer
	if err := check("cuMemAllocHost", C.cuMemAllocHost(&p, C.size_t(bytes))); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}

// FreePinned releases memory from [AllocPinned].
func FreePinned(pinned []byte) error {
	return checkCu("cuMemFreeHost", cu.MemFreeHost(address(pinned)))
}

func address(data []byte) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(data))
}
