// A convolution that computes its input again instead of reading it. That input is the stem's output, which is the
// network's largest map and costs little to make from the features.
#include "product.cuh"

// Both products have one chunk, the stem has one slice, and a tile has all frequencies.
struct AfterStemJob {
  Product product, stem;  // a tile of the stem covers a patch of the product
  Norm norm;
  int padding, runPitch;  // of the product's patch: its frequencies before the first, and the size of a run of columns
  int blocks;
};

DEVICE void convolveAfterStem(const AfterStemJob& job, int block) {
  const Patch &patch = job.product.patch, &features = job.stem.patch;
  Lane me(job.product, block), stem(job.stem, 0);
  NormSums sums;
  int staged = sharedAddress(), weights = staged + patch.stageSize, stemWeights = weights + me.chunkBytes();
  auto featuresOf = [&](const Step& s) { return stemWeights + stem.chunkBytes() + s.stage * features.stageSize; };
  // The stem's tile that starts where a tile's patch does. endTime − times is minus the padding.
  auto under = [&](Tile tile) {
    return Tile{tile.clip, tile.time * patch.timeStride + patch.endTime - patch.times, 0};
  };

  int frequency = stem.place.frequency + job.padding;
  int firstSlot = staged + stem.place.channel / 8 * patch.planeSize + frequency % patch.frequencyStride * job.runPitch +
                  frequency / patch.frequencyStride * patch.frequencyPitch;

  auto fetch = [&](const Step& s) { return features.fetch(featuresOf(s), under(s.tile), 0); };
  auto transform = [&](const Step& s, const Fetched& octets) {
    features.packFloats(octets);
    __syncthreads();
    Tile tile = under(s.tile);
    Activation activation(patch.source, stem.place.channel);
    int times = patch.source.times, endTime = tile.time + patch.times, timeStep = patch.timeStep;
    stem.forEachPanel(tile, [&](int slot, const Rows& rows) {
      Accumulator result;
      stem.multiply(result, true, featuresOf(s) + slot, stemWeights);
      if (stem.place.frequency >= patch.source.frequencies) return;
#pragma unroll
      for (int i = 0; i < kRowsPerLane; i++) {
        int time = times - rows.first.times + i * rows.stride.times;
        if (time >= endTime) break;
        bool isPadding = unsigned(time) >= times;
        storeShared(firstSlot + (time - tile.time) * timeStep,
                    isPadding ? uint4{} : pack(activation.value(result.row(i))));
      }
    });
  };
  auto compute = [&](const Step& s) {
    me.forEachPanel(s.tile, [&](int slot, const Rows& rows) {
      Accumulator result;
      me.multiply(result, true, staged + slot, weights);
      storeAndCount(me, rows, result, job.norm, sums);
    });
  };
  clearShared(staged, patch.stageSize);
  me.fetchWeights(weights, 0);
  stem.fetchWeights(stemWeights, 0);
  pipeline(job.product.tiling, me.worker, job.product.workers, 1, fetch, transform, compute);
  me.finish(sums, job.norm);
}

KERNEL(convAfterStem, AfterStemJob, convolveAfterStem, kThreads, 2)
