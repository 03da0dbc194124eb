// The recurrent part of a GRU, one launch for all its steps. A block takes eight clips through one sweep with the
// recurrent weights in registers, as tensor-core operands. Each warp owns 16 units; each thread two adjacent units of
// two clips, whose state it keeps in float32. A step costs one barrier, and its loads start several steps before.
#include "mma.cuh"
#include "numbers.cuh"

constexpr int kClips = 8;
constexpr int kGates = 3;
constexpr int kAhead = 3;

// What the forward and backward jobs of one direction have in common. See graph.Sweep.
struct Sweep {
  const float* weights;
  float* gates;
  bf16* previous;
  int clips, steps, units, backwards;
};

struct Cell {
  const Sweep& sweep;
  int lane, unit;

  DEVICE explicit Cell(const Sweep& sweep) : sweep(sweep), lane(threadIdx.x % 32), unit(threadIdx.x / 4 * 2) {}

  DEVICE int slot(int i) const { return lane % 4 * 2 + i; }
  DEVICE bool has(int i) const { return unit < sweep.units && blockIdx.x * kClips + slot(i) < sweep.clips; }

  // The offset of this thread's units in part `part` of a tensor [clip, time, parts·unit].
  DEVICE int offset(int i, int step, int part, int parts) const {
    int row = (blockIdx.x * kClips + slot(i)) * sweep.steps + (sweep.backwards ? sweep.steps - 1 - step : step);
    return (row * parts + part) * sweep.units + unit;
  }

  DEVICE float2 weightPair(int gate, int row, int column) const {
    if (row >= sweep.units || column >= sweep.units) return {};
    return __ldg(reinterpret_cast<const float2*>(sweep.weights + (gate * sweep.units + row) * sweep.units + column));
  }
};

// Values by clip and unit, as a result fragment holds them.
struct Quad {
  float at[2][2] = {};

  DEVICE Quad() {}
  DEVICE explicit Quad(float4 sum) : at{{sum.x, sum.z}, {sum.y, sum.w}} {}
};

DEVICE float pick(float2 pair, int u) { return u ? pair.y : pair.x; }
DEVICE unsigned loadPair(const bf16* from) { return __ldg(reinterpret_cast<const unsigned*>(from)); }
DEVICE void storePair(bf16* to, const float (&pair)[2]) {
  *reinterpret_cast<unsigned*>(to) = packPair(pair[0], pair[1]);
}

// One gate's weights times a vector [clip, unit] in shared memory.
template <int Units>
DEVICE float4 multiply(const uint4 (&weights)[Units / 16], const bf16* rowOfLane) {
  float4 sum = {};
#pragma unroll
  for (int k = 0; k < Units / 32; k++) {
    uint4 b = loadMatrices(__cvta_generic_to_shared(rowOfLane + 32 * k));
    multiplyAdd(sum, weights[2 * k], b.x, b.y);
    multiplyAdd(sum, weights[2 * k + 1], b.z, b.w);
  }
  return sum;
}

// Calls take(i, load(i)) for each of `count` steps, with kAhead loads in flight.
template <class Load, class Take>
DEVICE void readAhead(int count, Load load, Take take) {
  decltype(load(0)) ring[kAhead];
#pragma unroll
  for (int i = 0; i < kAhead; i++) ring[i] = load(min(i, count - 1));
  for (int first = 0; first < count; first += kAhead) {
#pragma unroll
    for (int i = 0; i < kAhead; i++) {
      if (first + i >= count) break;
      take(first + i, ring[i]);
      ring[i] = load(min(first + i + kAhead, count - 1));
    }
  }
}

struct GRUJob {
  Sweep sweep;
  const bf16* products;
  const float *inputBias, *hiddenBias;
  bf16* out;
  int blocks;
};

template <int Units>
DEVICE void recur(const GRUJob& job) {
  __shared__ alignas(16) bf16 states[2][kClips][Units + 8];  // the padding spreads the clips over the banks
  const Sweep& sweep = job.sweep;
  Cell me(sweep);

  uint4 weights[kGates][Units / 16];
  float2 inputBias[kGates] = {}, hiddenBias[kGates] = {};
#pragma unroll
  for (int gate = 0; gate < kGates; gate++) {
    auto pair = [&](int u, int column) {
      float2 w = me.weightPair(gate, me.unit + u, column + me.slot(0));
      return packPair(w.x, w.y);
    };
#pragma unroll
    for (int k = 0; k < Units; k += 16)
      weights[gate][k / 16] = {pair(0, k), pair(1, k), pair(0, k + 8), pair(1, k + 8)};
    if (me.unit >= sweep.units) continue;
    inputBias[gate] = __ldg(reinterpret_cast<const float2*>(job.inputBias + gate * sweep.units + me.unit));
    hiddenBias[gate] = __ldg(reinterpret_cast<const float2*>(job.hiddenBias + gate * sweep.units + me.unit));
  }

  struct Inputs {
    unsigned products[2][kGates] = {};
  };
  auto load = [&](int step) {
    Inputs in;
#pragma unroll
    for (int i = 0; i < 2; i++)
#pragma unroll
      for (int gate = 0; gate < kGates; gate++)
        if (me.has(i)) in.products[i][gate] = loadPair(job.products + me.offset(i, step, gate, kGates));
    return in;
  };

  Quad h;
  readAhead(sweep.steps, load, [&](int step, const Inputs& in) {
    auto& state = states[step % 2];
    for (int i = 0; i < 2; i++) storePair(&state[me.slot(i)][me.unit], h.at[i]);
    __syncthreads();
    Quad recurrent[kGates];
#pragma unroll
    for (int gate = 0; gate < kGates; gate++)
      recurrent[gate] = Quad(multiply<Units>(weights[gate], &state[me.lane % 8][me.lane / 8 * 8]));

#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (!me.has(i)) continue;
      if (sweep.previous) storePair(sweep.previous + me.offset(i, step, 0, 1), h.at[i]);
      float saved[4][2];
#pragma unroll
      for (int u = 0; u < 2; u++) {
        auto x = [&](int gate) { return pick(unpackPair(in.products[i][gate]), u) + pick(inputBias[gate], u); };
        auto y = [&](int gate) { return recurrent[gate].at[i][u] + pick(hiddenBias[gate], u); };
        float r = coarseSigmoid(x(0) + y(0)), z = coarseSigmoid(x(1) + y(1)), n = coarseTanh(x(2) + r * y(2));
        h.at[i][u] = n + z * (h.at[i][u] - n);
        saved[0][u] = r, saved[1][u] = z, saved[2][u] = n, saved[3][u] = y(2);
      }
      storePair(job.out + me.offset(i, step, sweep.backwards, 2), h.at[i]);
      if (!sweep.gates) continue;
#pragma unroll
      for (int k = 0; k < 4; k++)
        *reinterpret_cast<float2*>(sweep.gates + me.offset(i, step, k, 4)) = {saved[k][0], saved[k][1]};
    }
  });
}

// See graph.SweepGrad.
struct GRUGradJob {
  Sweep sweep;
  const bf16* d;
  bf16 *dX, *dY;
  int blocks;
};

template <int Units>
DEVICE void differentiate(const GRUGradJob& job) {
  __shared__ alignas(16) bf16 gradients[2][kGates][kClips][Units + 8];
  const Sweep& sweep = job.sweep;
  Cell me(sweep);

  uint4 transposed[kGates][Units / 16];
#pragma unroll
  for (int gate = 0; gate < kGates; gate++)
#pragma unroll
    for (int k = 0; k < Units; k += 16) {
      auto row = [&](int offset) { return me.weightPair(gate, k + me.slot(0) + offset, me.unit); };
      float2 a = row(0), b = row(1), c = row(8), d = row(9);
      transposed[gate][k / 16] = {packPair(a.x, b.x), packPair(a.y, b.y), packPair(c.x, d.x), packPair(c.y, d.y)};
    }

  struct Saved {
    float2 gates[2][4] = {};
    unsigned previous[2] = {}, d[2] = {};
  };
  auto load = [&](int turn) {
    int step = sweep.steps - 1 - turn;
    Saved saved;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (!me.has(i)) continue;
#pragma unroll
      for (int k = 0; k < 4; k++)
        saved.gates[i][k] = __ldg(reinterpret_cast<const float2*>(sweep.gates + me.offset(i, step, k, 4)));
      saved.previous[i] = loadPair(sweep.previous + me.offset(i, step, 0, 1));
      saved.d[i] = loadPair(job.d + me.offset(i, step, sweep.backwards, 2));
    }
    return saved;
  };

  Quad dh;
  readAhead(sweep.steps, load, [&](int turn, const Saved& saved) {
    int step = sweep.steps - 1 - turn;
    auto& shared = gradients[turn % 2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
      float dY[kGates][2], dCandidate[2];
#pragma unroll
      for (int u = 0; u < 2; u++) {
        auto gate = [&](int k) { return pick(saved.gates[i][k], u); };
        float r = gate(0), z = gate(1), n = gate(2), d = dh.at[i][u] + pick(unpackPair(saved.d[i]), u);
        dCandidate[u] = d * (1 - z) * (1 - n * n);
        dY[0][u] = dCandidate[u] * gate(3) * r * (1 - r);
        dY[1][u] = d * (pick(unpackPair(saved.previous[i]), u) - n) * z * (1 - z);
        dY[2][u] = dCandidate[u] * r;
        dh.at[i][u] = d * z;
      }
#pragma unroll
      for (int gate = 0; gate < kGates; gate++) {
        storePair(&shared[gate][me.slot(i)][me.unit], dY[gate]);
        if (!me.has(i)) continue;
        storePair(job.dY + me.offset(i, step, gate, kGates), dY[gate]);
        storePair(job.dX + me.offset(i, step, gate, kGates), gate == 2 ? dCandidate : dY[gate]);
      }
    }
    __syncthreads();
#pragma unroll
    for (int gate = 0; gate < kGates; gate++) {
      Quad term(multiply<Units>(transposed[gate], &shared[gate][me.lane % 8][me.lane / 8 * 8]));
#pragma unroll
      for (int k = 0; k < 4; k++) dh.at[k / 2][k % 2] += term.at[k / 2][k % 2];
    }
  });
}

// Fewer units than a kernel holds are padded with zeros.
KERNEL(gru64, GRUJob, recur<64>, 128, 1)
KERNEL(gru128, GRUJob, recur<128>, 256, 1)
KERNEL(gruGrad64, GRUGradJob, differentiate<64>, 128, 1)
KERNEL(gruGrad128, GRUGradJob, differentiate<128>, 256, 1)
