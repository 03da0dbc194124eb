// Dense convolutions and their gradients, with batch normalisation fused on both sides. Every result is overwritten,
// not accumulated.
#include "product.cuh"
#include "weightgrad.cuh"

struct ConvJob {
  Product product;
  Norm norm;
  bf16* residualSum;  // set if the input is a sum that this job has to store
  int blocks;
};

DEVICE void addActivated(const Patch& patch, const Fetched& octets, bf16* copy) {
  if (octets.isEmpty()) return;
  const Source& s = patch.source;
  auto halved = [&](const float* vector) { return loadOctet(vector + octets.channel) * 0.5f; };
  Octet scale = halved(s.scale), shift = halved(s.shift), rawScale = halved(s.slope), rawShift = halved(s.rawShift);
  patch.blend(octets, copy, [&](const Octet& data, const Octet& raw) {
    return siluOfHalf(data * scale + shift) + siluOfHalf(raw * rawScale + rawShift);
  });
}

DEVICE void convolve(const ConvJob& job, int block) {
  Lane me(job.product, block);
  NormSums sums;
  int stepsUntilCopy = me.slice;  // the slices all stage the same input, so they take turns to store it
  auto transform = [&](const Step& s, const Fetched& octets) {
    const Patch& patch = job.product.patch;
    bf16* copy = stepsUntilCopy == 0 ? job.residualSum : nullptr;
    stepsUntilCopy = (stepsUntilCopy == 0 ? job.product.slices : stepsUntilCopy) - 1;
    if (patch.source.kind == kActivatedSum) return addActivated(patch, octets, copy);
    patch.transform(octets, s.tile.clip, copy);
  };
  auto store = [&](const Rows& rows, Accumulator& result) { storeAndCount(me, rows, result, job.norm, sums); };
  multiplyTiles(me, [](Tile) {}, transform, store);
  me.finish(sums, job.norm);
}

struct InputGradient {
  Product product;
  Epilogue epilogue;
  const bf16* add;
};

DEVICE void differentiateInput(const InputGradient& job, int block) {
  const Epilogue& epilogue = job.epilogue;
  Lane me(job.product, block);
  NormSums sums;
  // Prefetches what `store` will read. Four lanes have results in the same four rows, and each prefetches one row.
  auto prefetchTile = [&](Tile tile) {
    int row = me.warp.lane % kRowsPerLane;
    me.forEachPanel(tile, [&](int, const Rows& rows) {
      if (rows.has(row) && epilogue.readsRaw) prefetch(rows.in(epilogue.in.data, row));
      if (rows.has(row) && job.add) prefetch(rows.in(job.add, row));
    });
  };
  auto store = [&](const Rows& rows, Accumulator& result) {
    const bf16 *add = job.add, *in = epilogue.in.data;
    bf16* out = job.product.out.data;
    auto forEachRow = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < kRowsPerLane; i++)
        if (rows.has(i)) visit(i);
    };
    if (add) forEachRow([&](int i) { result.setRow(i, result.row(i) + unpack(loadBits(rows.in(add, i)))); });
    if (!epilogue.readsRaw) return forEachRow([&](int i) { storeBits(rows.in(out, i), pack(result.row(i))); });

    uint4 raw[kRowsPerLane];
    forEachRow([&](int i) { raw[i] = loadBits(rows.in(in, i)); });
    epilogue.with(me.place.channel, sums, [&](auto finish) {
      forEachRow([&](int i) { storeBits(rows.in(out, i), finish(result.row(i), unpack(raw[i]))); });
    });
  };
  auto transform = [&](const Step& s, const Fetched& octets) { job.product.patch.transform(octets, s.tile.clip); };
  multiplyTiles(me, prefetchTile, transform, store);
  me.finish(sums, epilogue.norm);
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
