// Batch normalisation, forward and backward, as the tail of whichever kernel stores the values to be summed. Threads
// keep sums in registers, each block writes one partial, and the last block to arrive adds them in double and finishes.
#pragma once

#include "source.cuh"

// Where a thread stands among those that hold sums: `rows` threads share each of `columns` adjacent octets.
struct Seat {
  int row, rows, column, columns;

  DEVICE static Seat among(int columns) {
    return {int(threadIdx.x) / columns, kThreads / columns, int(threadIdx.x) % columns, columns};
  }
};

// Adds each column's octets over its rows, and calls use(channel within the columns, total) in one thread each. It
// overwrites the first 8,256 bytes of shared memory.
template <class Use>
DEVICE void sumColumns(const Octet& mine, Seat seat, Use use) {
  constexpr int kPlane = kThreads + 4;  // puts the two halves of an octet in different banks
  float4* halves = reinterpret_cast<float4*>(sharedMemory);
  __syncthreads();
  if (seat.row < seat.rows) {
    halves[seat.row * seat.columns + seat.column] = {mine[0], mine[1], mine[2], mine[3]};
    halves[seat.row * seat.columns + seat.column + kPlane] = {mine[4], mine[5], mine[6], mine[7]};
  }
  __syncthreads();
  int channel = threadIdx.x;
  if (channel >= 8 * seat.columns) return;
  const float* term = &halves[channel / 8 + channel / 4 % 2 * kPlane].x + channel % 4;
  float total = 0;
  for (int row = 0; row < seat.rows; row++) total += term[4 * row * seat.columns];
  use(channel, total);
}

struct Partials {
  float2* sums;  // [rows, channels]; null if the job has no normalisation
  unsigned* arrivals;
  int rows, channels, blocks;
  float count;  // elements per channel
};

// See graph.Norm.
struct Norm {
  Partials partials;
  const float *weight, *bias, *convBias;
  float *runningMean, *runningVariance, *mean, *inverseDeviation, *scale, *shift;
  float epsilon, momentum;

  DEVICE void finish(int c, double sum, double squares) const {
    double share = 1 / double(partials.count), exactMean = sum * share;
    float average = exactMean, variance = maximum(squares * share - exactMean * exactMean, 0);
    float inverse = rsqrtf(variance + epsilon), factor = weight[c] * inverse;
    mean[c] = average;
    inverseDeviation[c] = inverse;
    scale[c] = factor;
    shift[c] = bias[c] - average * factor;
    if (!runningMean) return;
    float unbiased = variance * partials.count / fmaxf(partials.count - 1, 1);
    runningMean[c] += momentum * (average + (convBias ? convBias[c] : 0) - runningMean[c]);
    runningVariance[c] += momentum * (unbiased - runningVariance[c]);
  }
};

// See graph.NormGrad.
struct NormGrad {
  Partials partials;
  const float *mean, *inverseDeviation, *scale;
  float *dWeight, *dBias, *slope, *offset;

  DEVICE void finish(int c, double sum, double products) const {
    float byWeight = inverseDeviation[c] * float(products - mean[c] * sum), byBias = sum;
    float factor = -scale[c] / partials.count, byRaw = factor * inverseDeviation[c] * byWeight;
    dWeight[c] = byWeight;
    dBias[c] = byBias;
    slope[c] = byRaw;
    offset[c] = factor * byBias - byRaw * mean[c];
  }
};

// Each thread takes two channels and a share of the rows, so that few loads wait on one another.
template <class Finisher>
DEVICE void addPartials(const Finisher& norm) {
  const Partials& p = norm.partials;
  double* totals = reinterpret_cast<double*>(sharedMemory);
  int pairs = p.channels / 2, columns = min(pairs, kThreads), groups = kThreads / columns;
  int group = threadIdx.x / columns;
  for (int first = 0; first < pairs; first += columns) {
    int pair = first + threadIdx.x % columns;
    bool active = group < groups && pair < pairs;
    double total[4] = {};
    auto load = [&](int row) { return __ldcg(reinterpret_cast<const float4*>(p.sums) + row * pairs + pair); };
    auto add = [&](int, float4 term) {
      total[0] += term.x, total[1] += term.y, total[2] += term.z, total[3] += term.w;
    };
    if (active) forEachLoaded(group, p.rows, groups, load, add);
    __syncthreads();
    for (int i = 0; i < 4; i++) totals[i * kThreads + threadIdx.x] = total[i];
    __syncthreads();
    if (group != 0 || !active) continue;
    for (int other = 1; other < groups; other++)
      for (int i = 0; i < 4; i++) total[i] += totals[i * kThreads + other * columns + threadIdx.x];
    norm.finish(2 * pair, total[0], total[1]);
    norm.finish(2 * pair + 1, total[2], total[3]);
  }
}

// One thread's running Σa and Σa·b for an octet of channels.
struct NormSums {
  Octet sum, products;

  DEVICE void add(const Octet& a, const Octet& b) {
    sum = sum + a;
    products = products + a * b;
  }

  // The statistics of an output are those of its rounded values, which are what gets normalised.
  DEVICE void addStored(uint4 bits) {
    Octet stored = unpack(bits);
    add(stored, stored);
  }

  // Rounds a gradient for storing, and adds it.
  DEVICE uint4 addGradient(const Octet& d, const Octet& raw) {
    uint4 bits = pack(d);
    add(unpack(bits), raw);
    return bits;
  }

  // The block's channels start at `first` of the `width` in its row of partials. A width of several times the norm's
  // channels counts as that many rows.
  template <class Finisher>
  DEVICE void finish(const Finisher& norm, Seat seat, int row, int first, int width) const {
    if (!norm.partials.sums) return;
    float total = 0;
    sumColumns(sum, seat, [&](int, float value) { total = value; });
    sumColumns(products, seat, [&](int channel, float value) {
      if (first + channel < width) norm.partials.sums[row * width + first + channel] = {total, value};
    });
    if (isLastToArrive(norm.partials.arrivals, norm.partials.blocks)) addPartials(norm);
  }
};

// See graph.BackwardEpilogue.
struct Epilogue {
  Source in;
  NormGrad norm;
  int activated;  // the gradient passes through the activation of `in`
  int readsRaw;   // whether activated or norm is set

  // Calls use(finish) once. finish(d, raw) returns the bits to store for a gradient d, and adds them to the sums.
  template <class Use>
  DEVICE void with(int channel, NormSums& sums, Use use) const {
    auto count = [&](const Octet& d, const Octet& raw) { return sums.addGradient(d, raw); };
    if (!activated) return use(count);
    if (in.kind != kActivated) {
      Octet scale = loadOctet(in.scale + channel), shift = loadOctet(in.shift + channel);
      Rectifier rectifier(in.kind);
      return use(
          [&](const Octet& d, const Octet& raw) { return count(d * rectifier.slopes(raw * scale + shift), raw); });
    }
    Octet scale = loadOctet(in.scale + channel) * 0.5f, shift = loadOctet(in.shift + channel) * 0.5f;
    use([&](const Octet& d, const Octet& raw) { return count(d * siluSlopesOfHalf(raw * scale + shift), raw); });
  }
};
