// A Stockham FFT of several sequences at once, in shared memory. A block holds kPoints complex points, whatever the
// length of one sequence, and each thread takes 16 of them through a pass in registers.
#pragma once

#include "launch.cuh"

constexpr int kPointsPerThread = 16;
constexpr int kPoints = kThreads * kPointsPerThread;

DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

// A gap after every 16 points keeps the first pass's stores, 16 apart, in different banks.
constexpr int kPaddedPoints = kPoints + kPoints / 16;
DEVICE int padded(int index) { return index + (index >> 4); }
DEVICE float2& pointAt(float2* points, int index) { return points[padded(index)]; }

// z·exp(−2πi·k/16), for a k below 8 that is known when compiling.
DEVICE float2 turn(float2 z, int k) {
  constexpr float kCosine[] = {1, 0.92387953251f, 0.70710678119f, 0.38268343237f, 0};
  if (k >= 4) z = {z.y, -z.x}, k -= 4;
  return k == 0 ? z : z * float2{kCosine[k], -kCosine[4 - k]};
}

template <int Radix>
DEVICE void butterfly(float2 (&v)[Radix]) {
  if constexpr (Radix > 1) {
    float2 even[Radix / 2], odd[Radix / 2];
#pragma unroll
    for (int i = 0; i < Radix / 2; i++) even[i] = v[2 * i], odd[i] = v[2 * i + 1];
    butterfly(even);
    butterfly(odd);
#pragma unroll
    for (int k = 0; k < Radix / 2; k++) {
      float2 turned = turn(odd[k], k * 16 / Radix);
      v[k] = even[k] + turned, v[k + Radix / 2] = even[k] - turned;
    }
  }
}

// Joins transforms of length 2^doneBits into ones 2^RadixBits times as long, within sequences of 2^bits points.
// load(sequence, first, spacing, v) fills v with the points that one butterfly takes.
template <int RadixBits, class Load>
DEVICE void fftPass(float2* points, int bits, int doneBits, Load load) {
  constexpr int kRadix = 1 << RadixBits, kButterflies = kPointsPerThread / kRadix;
  int spacingBits = bits - RadixBits;
  float2 v[kButterflies][kRadix];
#pragma unroll
  for (int b = 0; b < kButterflies; b++) {
    int id = threadIdx.x + b * kThreads;
    load(id >> spacingBits, id & ((1 << spacingBits) - 1), 1 << spacingBits, v[b]);
  }
  __syncthreads();
#pragma unroll
  for (int b = 0; b < kButterflies; b++) {
    int id = threadIdx.x + b * kThreads, k = id & ((1 << doneBits) - 1);
    if (doneBits > 0) {
      float2 powers[kRadix];
      float halfTurns = -k * __int_as_float((128 - doneBits - RadixBits) << 23);  // −2k/2^(doneBits + RadixBits)
      sincospif(halfTurns, &powers[1].y, &powers[1].x);
#pragma unroll
      for (int r = 1; r < kRadix; r++) {
        if (r > 1) powers[r] = powers[r / 2] * powers[r - r / 2];
        v[b][r] = v[b][r] * powers[r];
      }
    }
    butterfly(v[b]);
    float2* results = &pointAt(points, (id - k) * kRadix + k);
#pragma unroll
    for (int r = 0; r < kRadix; r++) results[r * padded(1 << doneBits)] = v[b][r];
  }
  __syncthreads();
}

// Transforms sequences of 2^bits points, 16 or more, which `load` supplies as for fftPass.
template <class Load>
DEVICE void fft(float2* points, int bits, Load load) {
  auto reload = [&](int sequence, int first, int spacing, auto& v) {
    const float2* from = &pointAt(points, (sequence << bits) + first);
#pragma unroll
    for (int r = 0; r < sizeof(v) / sizeof(v[0]); r++) v[r] = from[r * padded(spacing)];  // a multiple of 16
  };
  fftPass<4>(points, bits, 0, load);
  int done = 4;
  for (; bits - done >= 4; done += 4) fftPass<4>(points, bits, done, reload);
  if (bits - done == 3) fftPass<3>(points, bits, done, reload);
  if (bits - done == 2) fftPass<2>(points, bits, done, reload);
  if (bits - done == 1) fftPass<1>(points, bits, done, reload);
}
