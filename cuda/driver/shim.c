// Stands in for libcuda at link time and forwards to the real library once it is loaded, so that the program starts on
// a machine with no NVIDIA driver.
#include <dlfcn.h>
#include <stdint.h>

#include "symbols.h"

// Exported definitions would capture the driver's calls to its own functions.
#pragma GCC visibility push(hidden)

enum { kNotInitialized = 3 };

// One signature serves every call that takes at most eleven integers or pointers (cuLaunchKernel has the most): on
// amd64 and arm64 a callee ignores the words it does not expect.
typedef uintptr_t Word;
#define WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k

#define FORWARD(name)               \
  static int (*real_##name)(WORDS); \
  int name(WORDS) { return real_##name ? real_##name(a, b, c, d, e, f, g, h, i, j, k) : kNotInitialized; }
DRIVER_SYMBOLS(FORWARD)

// gorgonia.org/cu calls this as the program starts, and exits if it fails.
int cuInit(unsigned flags) { return 0; }

// Returns the dynamic loader's complaint, or else null and the result of the real cuInit in `status`.
const char* loadDriver(int* status) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) return dlerror();
  int (*init)(unsigned) = dlsym(library, "cuInit");
  if (!init) return dlerror();
#define BIND(name) real_##name = dlsym(library, #name);
  DRIVER_SYMBOLS(BIND)
  *status = init(0);
  return 0;
}
