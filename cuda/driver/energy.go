//go:build cuda

package driver

/*
#include <cuda.h>
#include <dlfcn.h>

// This call names the card that a MIG slice is part of, which is what NVML meters. CUDA 13's header replaces it by a
// later one that names the slice.
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid*, CUdevice);

// The library's prototypes, in plain types: a status is an int, and a device a pointer.
static const char* readEnergy(void* library, const char* uuid, unsigned long long* millijoules) {
  int (*init)(void) = dlsym(library, "nvmlInit_v2");
  int (*find)(const char*, void**) = dlsym(library, "nvmlDeviceGetHandleByUUID");
  int (*energy)(void*, unsigned long long*) = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
  const char* (*describe)(int) = dlsym(library, "nvmlErrorString");
  if (!init || !find || !energy || !describe) return "it lacks a function";
  void* device;
  int status = init();
  if (!status) status = find(uuid, &device);
  if (!status) status = energy(device, millijoules);
  return status ? describe(status) : 0;
}

static void* loadNVML(void) { return dlopen("libnvidia-ml.so.1", RTLD_NOW); }
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

// NVML stays loaded and initialised until the process ends; initialising it again only counts.
var loadNVML = sync.OnceValue(func() unsafe.Pointer { return C.loadNVML() })

// Joules returns the energy that the whole card has drawn since its driver was loaded.
func (d *Device) Joules() (float64, error) {
	library := loadNVML()
	if library == nil {
		return 0, errors.New("NVML (libnvidia-ml.so.1) was not found")
	}
	// NVML numbers the cards in its own way, and ignores CUDA_VISIBLE_DEVICES.
	var uuid [16]byte
	if err := check("cuDeviceGetUuid", C.cuDeviceGetUuid((*C.CUuuid)(address(uuid[:])), C.CUdevice(d.handle))); err != nil {
		return 0, err
	}
	var millijoules C.ulonglong
	name := fmt.Appendf(nil, "GPU-%x-%x-%x-%x-%x\x00", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:])
	if complaint := C.readEnergy(library, (*C.char)(address(name)), &millijoules); complaint != nil {
		return 0, fmt.Errorf("NVML: %s", C.GoString(complaint))
	}
	return float64(millijoules) / 1000, nil
}
