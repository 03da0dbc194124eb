// How the warps of a block share a matrix product. Each computes 32 rows by 32 channels. The weights' columns are
// permuted so that each lane ends up with one octet of adjacent channels in four rows, eight apart.
#pragma once

#include "mma.cuh"
#include "norm.cuh"

constexpr int kRowsPerLane = 4;

// A warp's place in the block: `columns` warps side by side, in as many rows as fit. A warp that is left over has
// the row `rows`.
struct WarpGrid {
  int lane, column, columns, row, rows;

  DEVICE explicit WarpGrid(unsigned columns)
      : lane(threadIdx.x % 32),
        column(threadIdx.x / 32 % columns),
        columns(columns),
        row(threadIdx.x / 32 / columns),
        rows(kWarps / columns) {}

  DEVICE Seat seat() const { return {8 * row + lane / 4, 8 * rows, 4 * column + lane % 4, 4 * columns}; }
  DEVICE int rowOfLane(int i) const { return 32 * row + 8 * i + lane / 4; }
};

struct Accumulator {
  float4 sums[2][4] = {};

  DEVICE float& at(int i, int c) {
    float4& sum = sums[i / 2][c / 2];
    return i % 2 ? (c % 2 ? sum.w : sum.z) : (c % 2 ? sum.y : sum.x);
  }

  DEVICE Octet row(int i) {
    return makeOctet([&](int c) { return at(i, c); });
  }

  DEVICE void setRow(int i, const Octet& values) {
#pragma unroll
    for (int c = 0; c < 8; c++) at(i, c) = values[c];
  }

  // One step of 16 along the inner dimension. The addresses are this lane's, in rows 0 to 15 and 16 to 31.
  DEVICE void add(unsigned upper, unsigned lower, uint4 left, uint4 right) {
    multiplyAdd(sums[0], loadMatrices(upper), left, right);
    multiplyAdd(sums[1], loadMatrices(lower), left, right);
  }
};
