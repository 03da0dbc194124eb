//go:build cuda

package driver

// #include <cuda.h>
import "C"

import (
	"unsafe"

	"gorgonia.org/cu"
)

// Module is a set of kernels loaded on the device.
type Module struct{ handle cu.Module }

// LoadModule loads PTX text, which the driver compiles, or a cubin.
func LoadModule(image []byte) (*Module, error) {
	handle, err := cu.LoadData(string(image))
	if err != nil {
		return nil, checkCu("cuModuleLoadData", err)
	}
	return &Module{handle}, nil
}

// Function finds a kernel by its unmangled (extern "C") name.
func (m *Module) Function(name string) (*Function, error) {
	handle, err := m.handle.Function(name)
	if err != nil {
		return nil, checkCu("cuModuleGetFunction "+name, err)
	}
	return &Function{name, handle}, nil
}

// Unload releases the module and its functions.
func (m *Module) Unload() error {
	return checkCu("cuModuleUnload", m.handle.Unload())
}

// Function is a kernel.
type Function struct {
	name   string
	handle cu.Function
}

// AllowShared sets the most dynamic shared memory that a launch may ask for. Until then the limit is 48 KiB.
func (f *Function) AllowShared(bytes int) error {
	return check("cuFuncSetAttribute "+f.name,
		C.cuFuncSetAttribute(f.raw(), C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

// raw reaches the only field of cu.Function, which has no accessor.
func (f *Function) raw() C.CUfunction {
	return *(*C.CUfunction)(unsafe.Pointer(&f.handle))
}
