// Shared memory by its 32-bit byte addresses, which is how ldmatrix and cp.async take it.
#pragma once

#include "launch.cuh"

DEVICE int sharedAddress(const uint4* pointer = sharedMemory) { return __cvta_generic_to_shared(pointer); }

DEVICE uint4 loadShared(int address) {
  uint4 bits;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "r"(address)
               : "memory");
  return bits;
}

DEVICE void storeShared(int address, uint4 bits) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(bits.x), "r"(bits.y), "r"(bits.z),
               "r"(bits.w)
               : "memory");
}

// Starts a copy of 16 bytes.
DEVICE void copyAsync(int to, const void* from) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

// These two fill with zeros, and do not touch `from`, if it is not present.
DEVICE void copyAsync(int to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(present ? 16 : 0)
               : "memory");
}

DEVICE void copyFloatAsync(int to, const float* from, bool present) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(present ? 4 : 0) : "memory");
}

DEVICE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
DEVICE void awaitAllButNewestCopies() { asm volatile("cp.async.wait_group 1;" ::: "memory"); }

// The threads of a block share the copying of a range.
DEVICE void copyAllAsync(int to, const uint4* from, int bytes) {
  int end = to + bytes;
  from += threadIdx.x;
#pragma unroll 4
  for (to += 16 * threadIdx.x; to < end; to += 16 * kThreads, from += kThreads) copyAsync(to, from);
}

// All threads call it, and wait for one another.
DEVICE void clearShared(int first, int bytes) {
  for (int at = 16 * threadIdx.x; at < bytes; at += 16 * kThreads) storeShared(first + at, {});
  __syncthreads();
}
