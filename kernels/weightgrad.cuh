// The gradient by the weights: the patch, transposed, times the gradient by the output, summed over a tile's rows. A
// block keeps to one chunk of input and one slice of output channels, and writes its sum over all its tiles once.
//
// A team of warps covers those weights, each warp with 32 columns and up to `stepsPerWarp` steps of the depth. If there
// are warps for several teams, they take turns at the tile's rows.
#pragma once

#include "product.cuh"

struct WeightGradient {
  Patch in, dOut;
  float4* partials;  // [worker, chunk, slice, warp column, depth, 4, lane], as C fragments
  Tiling tiling;
  Terms terms;
  Diagonal diagonal;
  int columns, stepsPerWarp, teamSize, chunks, slices, workers;
};

constexpr int kMaxStepsPerWarp = 4;

struct TeamWarp {
  const WeightGradient& job;
  int lane, team, teams, column, firstStep, steps;
  float4 sums[kMaxStepsPerWarp][4] = {};

  DEVICE explicit TeamWarp(const WeightGradient& job) : job(job), lane(threadIdx.x % 32) {
    WarpGrid grid(job.teamSize);
    team = grid.row, teams = grid.rows;
    column = grid.column % job.columns, firstStep = grid.column / job.columns * job.stepsPerWarp;
    steps = team < teams ? min(job.stepsPerWarp, job.terms.depth - firstStep) : 0;
  }

  template <int Steps = kMaxStepsPerWarp>
  DEVICE void addTile(int in, int dOut) {
    if constexpr (Steps > 0) {
      if (steps < Steps) return addTile<Steps - 1>(in, dOut);
      const Tiling& tiling = job.tiling;
      auto slotOf = [&](int row) { return job.in.slotOf(tiling.timeOf(row), tiling.frequencyOf(row)); };
      auto plane = [&](int octet) {  // padding columns may repeat the last real ones
        return dOut + min(4 * column + octet + lane / 16, job.dOut.octets - 1) * job.dOut.planeSize + lane % 16 * 16;
      };
      int taps[Steps], leftPlane = plane(0), rightPlane = plane(2), rows = tiling.times << tiling.frequencyBits;
#pragma unroll
      for (int i = 0; i < Steps; i++)
        taps[i] =
            in + slotOf(lane % 8 + lane / 16 * 8) + Terms::offset(job.terms.offsetPairs[firstStep + i], lane / 8 % 2);
#pragma unroll 1
      for (int row = 16 * team; row < rows; row += 16 * teams) {
        uint4 left = loadTransposedMatrices(leftPlane + 16 * row),
              right = loadTransposedMatrices(rightPlane + 16 * row);
        int offset = slotOf(row);
#pragma unroll
        for (int i = 0; i < Steps; i++) multiplyAdd(sums[i], loadTransposedMatrices(taps[i] + offset), left, right);
      }
    }
  }

  // Adds the teams' sums in order, and writes them as the block's partial. It overwrites 16 KiB of shared memory.
  DEVICE void finish(int block) {
    float4* mine = reinterpret_cast<float4*>(sharedMemory) + threadIdx.x;
    float4* partial = job.partials + ((block * job.columns + column) * job.terms.depth + firstStep) * 128 + lane;
#pragma unroll
    for (int i = 0; i < kMaxStepsPerWarp; i++) {
      if (teams > 1) {
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 4; j++) mine[j * kThreads] = sums[i][j];
        __syncthreads();
      }
      if (team > 0 || i >= steps) continue;
#pragma unroll 1
      for (int other = 1; other < teams; other++)
#pragma unroll
        for (int j = 0; j < 4; j++) sums[i][j] = sums[i][j] + mine[j * kThreads + 32 * other * job.teamSize];
#pragma unroll
      for (int j = 0; j < 4; j++) __stwb(partial + 128 * i + 32 * j, sums[i][j]);
    }
  }
};

DEVICE void differentiateWeights(const WeightGradient& job, int block) {
  TeamWarp me(job);
  int part = block % (job.chunks * job.slices), worker = block / (job.chunks * job.slices);
  int chunk = part / job.slices, slice = part % job.slices;
  int firstIn = job.diagonal.firstInput(slice) + chunk * 8 * job.in.octets, firstOut = slice * 32 * job.columns;
  auto inOf = [&](int stage) { return sharedAddress() + stage * job.in.stageSize; };
  auto dOutOf = [&](int stage) { return inOf(2) + stage * job.dOut.stageSize; };
  struct Both {
    Fetched in, dOut;
  };

  auto fetch = [&](const Step& s) {
    return Both{job.in.fetch(inOf(s.stage), s.tile, firstIn), job.dOut.fetch(dOutOf(s.stage), s.tile, firstOut)};
  };
  auto transform = [&](const Step& s, const Both& octets) {
    job.in.transform(octets.in, s.tile.clip);
    job.dOut.transform(octets.dOut, s.tile.clip);
  };
  job.in.clear(inOf(0));
  job.dOut.clear(dOutOf(0));
  pipeline(job.tiling, worker, job.workers, 1, fetch, transform,
           [&](const Step& s) { me.addTile(inOf(s.stage), dOutOf(s.stage)); });
  me.finish(block);
}
