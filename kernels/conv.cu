// Dense convolutions as implicit matrix products on the tensor cores, with batch normalisation fused on both sides.
// Every result is overwritten, not accumulated. The host chooses the tiling and lays out the weights (cuda/product.go).
#include "patch.cuh"
#include "warp.cuh"

constexpr int kMaxDepth = 36;

// The inner dimension of a product, for one chunk of channels. Each of its `depth` steps is 16 long: two octets, each
// from any tap and plane of the patch.
struct Terms {
  int depth;
  unsigned slotPairs[kMaxDepth];

  DEVICE unsigned byteOffset(int step, int octet) const {
    return 16 * __byte_perm(slotPairs[step], 0, octet ? 0x4432 : 0x4410);
  }
};

// The weights of a grouped convolution are blocks on a diagonal. Each run of `slices` slices of its output reads a run
// of `channels` input channels of its own. A dense convolution is one such block.
struct Diagonal {
  int slices, channels;

  DEVICE int firstInput(int slice) const { return slice / slices * channels; }
};

// A convolution or its gradient by the input. A block keeps to one slice of the output channels, so that its sums for
// the normalisation stay in registers and, if they fit, its weights in shared memory.
struct Product {
  Patch patch;
  Target out;
  const uint4* weights;  // [chunk, slice, depth, warp column, 2, lane], as B fragments
  Tiling tiling;
  Terms terms;
  Diagonal diagonal;
  int columnBits, chunks, slices, workers, weightsStay;
};

struct Lane {
  WarpGrid warp;
  int slice, worker, firstColumn, channel;
  Target::Phase phase;
  bool used;

  DEVICE Lane(const Product& p, int block) : warp(p.columnBits) {
    slice = block % p.slices, worker = block / p.slices;
    firstColumn = 32 * slice * warp.columns;
    int column = firstColumn + 32 * warp.column + 8 * (warp.lane % 4);
    used = column < width(p);
    channel = used ? column % p.out.channels : 0;
    phase = p.out.phase(column / p.out.channels);
  }

  DEVICE static int width(const Product& p) { return p.out.timePhases * p.out.frequencyPhases * p.out.channels; }

  DEVICE int element(const Product& p, Tile tile, int i) const {
    return used ? p.out.element(p.tiling, tile, warp.rowOfLane(i), phase, channel) : -1;
  }

  template <class Finisher>
  DEVICE void finish(const Product& p, const NormSums& sums, const Finisher& norm) const {
    sums.finish(norm, warp.seat(), worker, firstColumn, width(p));
  }
};

DEVICE void storeFloats(const Product& p, const Lane& me, Tile tile, Accumulator& result) {
#pragma unroll
  for (int i = 0; i < kRowsPerLane; i++) {
    int element = me.element(p, tile, i);
    Octet value = result.row(i);
#pragma unroll
    for (int c = 0; c < 8; c++)
      if (element >= 0 && me.channel + c < p.out.channels) reinterpret_cast<float*>(p.out.data)[element + c] = value[c];
  }
}

// Calls approach(tile) a step before the block starts on a tile, and store(tile, result) when it is done. The
// transformed input goes to `settled` too, unless that is null.
template <class Approach, class Store>
DEVICE void multiply(const Product& p, const Lane& me, bf16* settled, Approach approach, Store store) {
  const WarpGrid& warp = me.warp;
  int weightsPerStep = 64 * warp.columns, weightsPerChunk = p.terms.depth * weightsPerStep;
  auto patchOf = [&](const Step& s) { return sharedMemory + s.stage * p.patch.stageSize; };
  auto weightsOf = [&](const Step& s) {
    return sharedMemory + 2 * p.patch.stageSize + (p.weightsStay ? s.chunk : s.stage) * weightsPerChunk;
  };
  int firstInput = p.diagonal.firstInput(me.slice);
  auto channelOf = [&](const Step& s) { return firstInput + 8 * p.patch.octets * s.chunk; };
  Accumulator result;

  auto fetch = [&](const Step& s) {
    if (!p.weightsStay || s.index == me.worker) {
      const uint4* from = p.weights + (s.chunk * p.slices + me.slice) * weightsPerChunk;
      for (int i = threadIdx.x; i < weightsPerChunk; i += kThreads) copyAsync(weightsOf(s) + i, from + i);
    }
    if (s.chunk == 0) approach(s.tile);
    return p.patch.fetch(patchOf(s), s.tile, channelOf(s));
  };
  auto transform = [&](const Step& s, unsigned present) {
    p.patch.transform(patchOf(s), s.tile.clip, channelOf(s), present);
    if (settled) p.patch.store(patchOf(s), s.tile, channelOf(s), present, settled);
  };
  auto compute = [&](const Step& s) {
    int row = 32 * warp.row + warp.lane % 16;
    unsigned upper = sharedAddress(patchOf(s) + p.patch.slotOf(p.tiling, row));
    unsigned lower = sharedAddress(patchOf(s) + p.patch.slotOf(p.tiling, row + 16));
    const uint4* weights = weightsOf(s) + 64 * warp.column + warp.lane;
#pragma unroll 2
    for (int k = 0; k < p.terms.depth; k++, weights += weightsPerStep) {
      unsigned offset = p.terms.byteOffset(k, warp.lane / 16);
      result.add(upper + offset, lower + offset, weights[0], weights[32]);
    }
    if (s.chunk < p.chunks - 1) return;
    if (p.out.isFloat) {
      storeFloats(p, me, s.tile, result);
    } else {
      store(s.tile, result);
    }
    result = {};
  };
  pipeline(p.tiling, me.worker, p.workers, p.chunks, fetch, transform, compute);
}

struct ConvJob {
  Product product;
  Norm norm;
  bf16* settled;  // set if the input is a residual sum that nothing has stored yet
  int blocks;
};

DEVICE void convolve(const ConvJob& job, int block) {
  const Product& p = job.product;
  Lane me(p, block);
  NormSums sums;
  auto store = [&](Tile tile, Accumulator& result) {
#pragma unroll
    for (int i = 0; i < kRowsPerLane; i++) {
      int element = me.element(p, tile, i);
      if (element >= 0) storeBits(p.out.data + element, packAndCount(result.row(i), sums));
    }
  };
  multiply(p, me, me.slice == 0 ? job.settled : nullptr, [](Tile) {}, store);
  me.finish(p, sums, job.norm);
}

struct InputGradient {
  Product product;
  Unwind unwind;
  const bf16* add;
};

DEVICE void differentiateInput(const InputGradient& job, int block) {
  const Product& p = job.product;
  const Unwind& unwind = job.unwind;
  Lane me(p, block);
  NormSums sums;
  auto approach = [&](Tile tile) {
#pragma unroll
    for (int i = 0; i < kRowsPerLane; i++) {
      int element = me.element(p, tile, i);
      if (element >= 0 && unwind.readsRaw) prefetch(unwind.in.data + element);
      if (element >= 0 && job.add) prefetch(job.add + element);
    }
  };
  auto store = [&](Tile tile, Accumulator& result) {
    int elements[kRowsPerLane];
    uint4 raw[kRowsPerLane] = {};
#pragma unroll
    for (int i = 0; i < kRowsPerLane; i++) {
      elements[i] = me.element(p, tile, i);
      if (elements[i] >= 0 && unwind.readsRaw) raw[i] = loadBits(unwind.in.data + elements[i]);
    }
    Activation activation(unwind.in, me.channel);
#pragma unroll
    for (int i = 0; i < kRowsPerLane; i++) {
      if (elements[i] < 0) continue;
      Octet d = result.row(i);
      if (job.add) d = d + unpack(loadBits(job.add + elements[i]));
      storeBits(p.out.data + elements[i], unwind.apply(d, unpack(raw[i]), activation, sums));
    }
  };
  multiply(p, me, nullptr, approach, store);
  me.finish(p, sums, unwind.norm);
}

// The gradient by the weights: the patch, transposed, times the gradient by the output, summed over a tile's rows. A
// block keeps to one chunk of input and one slice of output channels, and writes its sum over all its tiles once.
struct WeightGradient {
  Patch in, dOut;
  float4* partials;  // [worker, chunk, slice, depth, warp column, 4, lane], as C fragments
  Tiling tiling;
  Terms terms;
  Diagonal diagonal;
  int columnBits, chunks, slices, workers;
};

constexpr int kStepsPerWarp = 4;

DEVICE void differentiateWeights(const WeightGradient& job, int block) {
  WarpGrid warp(job.columnBits);
  int part = block % (job.chunks * job.slices), worker = block / (job.chunks * job.slices);
  int chunk = part / job.slices, slice = part % job.slices;
  int firstIn = job.diagonal.firstInput(slice) + chunk * 8 * job.in.octets, firstOut = slice * 32 * warp.columns;
  auto inOf = [&](const Step& s) { return sharedMemory + s.stage * (job.in.stageSize + job.dOut.stageSize); };
  auto dOutOf = [&](const Step& s) { return inOf(s) + job.in.stageSize; };
  auto stepOf = [&](int i) { return warp.row + i * warp.rows; };
  float4 sums[kStepsPerWarp][4] = {};

  auto fetch = [&](const Step& s) {
    return uint2{job.in.fetch(inOf(s), s.tile, firstIn), job.dOut.fetch(dOutOf(s), s.tile, firstOut)};
  };
  auto transform = [&](const Step& s, uint2 present) {
    job.in.transform(inOf(s), s.tile.clip, firstIn, present.x);
    job.dOut.transform(dOutOf(s), s.tile.clip, firstOut, present.y);
  };
  auto compute = [&](const Step& s) {
    if (warp.row >= job.terms.depth) return;
    unsigned taps[kStepsPerWarp];
#pragma unroll
    for (int i = 0; i < kStepsPerWarp; i++)
      taps[i] = sharedAddress(inOf(s)) + job.terms.byteOffset(stepOf(i), warp.lane / 8 % 2);
    auto plane = [&](int octet) {  // padding columns may repeat the last real ones
      octet = min(4 * warp.column + octet + warp.lane / 16, job.dOut.octets - 1);
      return sharedAddress(dOutOf(s) + octet * job.dOut.planeSize + warp.lane % 16);
    };
    unsigned leftPlane = plane(0), rightPlane = plane(2);
    for (int row = 0; row < job.dOut.slots; row += 16) {
      uint4 left = loadTransposedMatrices(leftPlane + 16 * row), right = loadTransposedMatrices(rightPlane + 16 * row);
      unsigned offset = 16 * job.in.slotOf(job.tiling, row + warp.lane % 8 + warp.lane / 16 * 8);
#pragma unroll
      for (int i = 0; i < kStepsPerWarp; i++)
        if (stepOf(i) < job.terms.depth) multiplyAdd(sums[i], loadTransposedMatrices(taps[i] + offset), left, right);
    }
  };
  pipeline(job.tiling, worker, job.workers, 1, fetch, transform, compute);

#pragma unroll
  for (int i = 0; i < kStepsPerWarp; i++) {
    if (stepOf(i) >= job.terms.depth) break;
    float4* partial = job.partials + ((block * job.terms.depth + stepOf(i)) * warp.columns + warp.column) * 128;
#pragma unroll
    for (int j = 0; j < 4; j++) partial[32 * j + warp.lane] = sums[i][j];
  }
}

// Both gradients read the same tensors. Their blocks are resident together and walk them in the same order, so that the
// second reader finds them in L2.
struct ConvGradJob {
  InputGradient input;
  WeightGradient weights;
  int inputBlocks, blocks;
};

DEVICE void differentiate(const ConvGradJob& job, int block) {
  if (block < job.inputBlocks) return differentiateInput(job.input, block);
  differentiateWeights(job.weights, block - job.inputBlocks);
}

KERNEL(conv, ConvJob, convolve, kThreads, 2)
KERNEL(convGrad, ConvGradJob, differentiate, kThreads, 2)
