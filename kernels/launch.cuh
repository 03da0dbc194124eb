// How every kernel is launched, and how its blocks hand results to one another.
#pragma once

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;
constexpr int kArgumentBytes = 2048;

// One launch carries several independent jobs: blockIdx.y picks the job, whose `blocks` says how much of blockIdx.x it
// uses. Package cuda mirrors each job's struct field by field.
template <class Job>
struct Jobs {
  Job at[kArgumentBytes / sizeof(Job)];
};

// Declares the kernel `name`, which calls `function` in each block of each job.
#define KERNEL(name, Job, function, threads, blocksPerMultiprocessor)            \
  extern "C" __global__ void __launch_bounds__(threads, blocksPerMultiprocessor) \
      name(const __grid_constant__ Jobs<Job> jobs) {                             \
    const Job& job = jobs.at[blockIdx.y];                                        \
    if (blockIdx.x < job.blocks) function(job);                                  \
  }

#define DEVICE __device__ __forceinline__

extern __shared__ uint4 sharedMemory[];

// Visits this thread's share of `count` elements, in a job of `blocks` blocks.
template <class Visit>
DEVICE void forEachElement(int count, int blocks, Visit visit) {
  for (int i = blockIdx.x * kThreads + threadIdx.x; i < count; i += blocks * kThreads) visit(i);
}

// True in the last of `blocks` blocks to get here, which may then read what the others wrote (with __ldcg). This saves
// a launch after every reduction. It adds in a fixed order, so the result does not depend on which block is last.
DEVICE bool isLastToArrive(unsigned* arrivals, unsigned blocks) {
  __threadfence();
  __syncthreads();
  bool last = threadIdx.x == 0 && atomicInc(arrivals, blocks - 1) == blocks - 1;  // wraps to 0 for the next run
  last = __syncthreads_or(last);
  __threadfence();
  return last;
}
