//go:build cuda

// Package driver is the part of the CUDA driver API that the backend uses.
//
// It calls gorgonia.org/cu where it can, and the driver itself for what cu lacks: pinned memory, struct parameters,
// large shared memory and graph capture. The driver library is loaded by [Open], not when the program starts.
//
// Everything but [Open] and the methods of [Device] must be called inside [Device.Do].
package driver

/*
// An empty archive in compat answers cu's -lcuda; --as-needed drops the real library should the linker find it first.
#cgo LDFLAGS: -L${SRCDIR}/compat -Wl,--as-needed -ldl
#cgo CFLAGS: -I/usr/local/cuda/include
#include <cuda.h>

const char* loadDriver(int* status);
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"

	"gorgonia.org/cu"
)

// oldestDriver is CUDA 12.2, the first that loads the kernels' PTX, in the driver's own numbering.
const oldestDriver = 12020

// ErrOutOfMemory matches, under [errors.Is], the error of any call that ran out of device or pinned memory.
var ErrOutOfMemory error = status(C.CUDA_ERROR_OUT_OF_MEMORY)

var errNoDevice = errors.New("the NVIDIA driver sees no GPU (check nvidia-smi and CUDA_VISIBLE_DEVICES)")

var loadLibrary = sync.OnceValue(func() error {
	runtime.LockOSThread() // the loader's complaint belongs to the thread
	defer runtime.UnlockOSThread()
	var result C.int
	if complaint := C.loadDriver(&result); complaint != nil {
		return fmt.Errorf("no NVIDIA driver was found (%s)", C.GoString(complaint))
	}
	switch result {
	case C.CUDA_SUCCESS:
	case C.CUDA_ERROR_STUB_LIBRARY:
		return errors.New("no NVIDIA driver was found (libcuda.so.1 is the CUDA toolkit's stub)")
	case C.CUDA_ERROR_NO_DEVICE:
		return errNoDevice
	default:
		return fmt.Errorf("the NVIDIA driver did not start: %w", check("cuInit", C.CUresult(result)))
	}
	if version := cu.Version(); version < oldestDriver {
		return fmt.Errorf("the NVIDIA driver is too old: it supports CUDA %s, and %s (driver 535) or later is needed",
			versionName(version), versionName(oldestDriver))
	}
	return nil
})

func versionName(version int) string {
	return fmt.Sprintf("%d.%d", version/1000, version%1000/10)
}

// status is a CUresult other than success.
type status C.CUresult

func (s status) Error() string {
	var text *C.char
	if C.cuGetErrorString(C.CUresult(s), &text) != C.CUDA_SUCCESS {
		return fmt.Sprintf("CUDA error %d", int(s))
	}
	return C.GoString(text)
}

// check turns the result of a driver call into an error with the call's name and the driver's own text.
func check(call string, result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %w", call, status(result))
}

// checkCu is check for a call made through cu, whose errors are CUresults of an unexported integer type.
func checkCu(call string, err error) error {
	if err == nil {
		return nil
	}
	return check(call, C.CUresult(reflect.ValueOf(err).Int()))
}
