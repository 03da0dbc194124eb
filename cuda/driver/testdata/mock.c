// Just enough of a driver to be refused, or to name its card. The test defines INIT, VERSION, DEVICES and MAJOR.
#include <stdio.h>
#include <string.h>

int cuInit(unsigned flags) { return INIT; }
int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
int cuGetErrorString(int status, const char** text) { return *text = "the mock's own words", status == 999; }
int cuDeviceGetCount(int* count) { return *count = DEVICES, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = 0, 0; }
int cuDeviceGetName(char* name, int length, int device) { return snprintf(name, length, "Mock T4"), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { return *value = attribute == 75 ? MAJOR : 5, 0; }
int cuDevicePrimaryCtxRetain(void** context, int device) { return 46; }

// The device is a MIG slice: the first call names its card, and the second the slice.
int cuDeviceGetUuid(unsigned char* uuid, int device) {
  for (int i = 0; i < 16; i++) uuid[i] = 0xf0 + i;
  return 0;
}
int cuDeviceGetUuid_v2(unsigned char* uuid, int device) { return memset(uuid, 0x51, 16), 0; }
