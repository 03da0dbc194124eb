// A dense convolution as an implicit matrix product on the tensor cores. The host chooses the tiling and lays out the
// weights (cuda/product.go).
#pragma once

#include "patch.cuh"
#include "warp.cuh"

constexpr int kMaxDepth = 36;
constexpr int kStepBytes = 2 * 32 * sizeof(uint4);  // one warp's weights for one step of the depth

// The inner dimension of a product, for one chunk of channels. Each of its `depth` steps is 16 long: two octets, each
// from any tap and plane of the patch.
struct Terms {
  unsigned offsetPairs[kMaxDepth];  // in bytes
  int depth;

  // The pair's lower 16 bits for octet 0, and its upper 16 for octet 1.
  DEVICE static int offset(unsigned pair, int octet) { return __byte_perm(pair, 0, 0x4410 + 0x22 * octet); }
};

// The weights of a grouped convolution are blocks on a diagonal. Each run of `slices` slices of its output reads a run
// of `channels` input channels of its own. A dense convolution is one such block.
struct Diagonal {
  int slices, channels;

  DEVICE int firstInput(int slice) const { return slice / slices * channels; }
};

// A convolution or its gradient by the input. A block keeps to one slice of the output channels, so that its sums for
// the normalisation stay in registers and, if they fit, its weights in shared memory. With several chunks, a tile has
// at most one panel for each row of warps.
struct Product {
  Patch patch;
  Target out;
  const uint4* weights;  // [chunk, slice, warp column, depth, 2, lane], as B fragments
  Tiling tiling;
  Terms terms;
  Diagonal diagonal;
  int columns, chunks, slices, workers, weightsStay;
};

// The four rows of a panel in which a lane has results.
struct Rows {
  Target::Column first;
  Target::Stride stride;

  DEVICE bool has(int i) const { return i * stride.times < first.times; }

  // The row's octet in a map like the target.
  template <class Element>
  DEVICE Element* in(Element* map, int i) const {
    return map + first.element + ptrdiff_t(i) * stride.elements;
  }
};

// One thread's part in a product. A warp multiplies one panel of 32 rows at a time. A panel is at most eight
// frequencies wide, and the rows of warps span the tile's width, so a lane keeps to one frequency and steps through
// time.
struct Lane {
  const Product& p;
  WarpGrid warp;
  int slice, worker;
  int panelTimes, firstTime;  // of one panel, and where the warp's first starts
  int slot, lowerHalf;        // of the row that this lane names to ldmatrix, and from there to the panel's lower half
  int laneWeights;            // from a chunk's first
  Target::Place place;        // of its first result

  DEVICE Lane(const Product& p, int block) : p(p), warp(p.columns), slice(block % p.slices), worker(block / p.slices) {
    int panelBits = min(p.tiling.frequencyBits, 3), panelsAcross = 1 << (p.tiling.frequencyBits - panelBits);
    panelTimes = 32 >> panelBits;
    firstTime = warp.row < warp.rows ? warp.row / panelsAcross * panelTimes : p.tiling.times;
    auto timeOf = [&](int row) { return firstTime + (row >> panelBits); };
    auto frequencyOf = [&](int row) { return 8 * (warp.row % panelsAcross) + row % (1 << panelBits); };
    slot = p.patch.slotOf(timeOf(warp.lane % 16), frequencyOf(warp.lane % 16));
    lowerHalf = p.patch.slotOf(panelTimes / 2, 0);
    laneWeights = warp.column * p.terms.depth * kStepBytes + warp.lane * sizeof(uint4);

    int column = firstColumn() + 32 * warp.column + 8 * (warp.lane % 4);
    place = p.out.place(timeOf(warp.lane / 4), frequencyOf(warp.lane / 4), column);
  }

  DEVICE int firstColumn() const { return 32 * slice * warp.columns; }

  // Calls visit(slot, this lane's rows) for each of the warp's panels in a tile.
  template <class Visit>
  DEVICE void forEachPanel(Tile tile, Visit visit) const {
    int step = p.tiling.timeOf(32 * warp.rows), at = slot;
    Target::Column column = p.out.column(tile, place);
#pragma unroll 1
    for (int time = firstTime; time < p.tiling.times; time += step) {
      visit(at, Rows{column, p.out.stride(panelTimes / kRowsPerLane)});
      column.advance(p.out.stride(step));
      at += p.patch.slotOf(step, 0);
    }
  }

  DEVICE int chunkBytes() const { return warp.columns * p.terms.depth * kStepBytes; }

  DEVICE void fetchWeights(int to, int chunk) const {
    copyAllAsync(to, p.weights + (chunk * p.slices + slice) * (chunkBytes() / 16), chunkBytes());
  }

  // Adds one chunk's product for a panel to the result, or starts the result with it.
  DEVICE void multiply(Accumulator& result, bool isFirst, int panel, int weights) const {
    const unsigned* term = p.terms.offsetPairs;
    weights += laneWeights;
    int end = weights + p.terms.depth * kStepBytes;
    auto addStep = [&] {
      int upper = panel + Terms::offset(*term++, warp.lane / 16);
      result.add(upper, upper + lowerHalf, loadShared(weights), loadShared(weights + kStepBytes / 2));
      weights += kStepBytes;
    };
    if (isFirst) result = {}, addStep();  // outside the loop, mma takes the zeros as constants
#pragma unroll 2
    while (weights < end) addStep();
  }

  template <class Finisher>
  DEVICE void finish(const NormSums& sums, const Finisher& norm) const {
    sums.finish(norm, warp.seat(), worker, firstColumn(), p.out.width());
  }
};

DEVICE void storeFloats(const Lane& me, const Rows& rows, Accumulator& result) {
  int channels = me.p.out.channels - me.place.channel;
#pragma unroll
  for (int i = 0; i < kRowsPerLane; i++) {
    if (!rows.has(i)) break;
    float* to = rows.in(reinterpret_cast<float*>(me.p.out.data), i);
#pragma unroll
    for (int c = 0; c < 8; c++)
      if (c < channels) to[c] = result.at(i, c);
  }
}

// Stores a panel unless the target is null, and adds it to the sums if they are for a normalisation.
DEVICE void storeAndCount(const Lane& me, const Rows& rows, Accumulator& result, const Norm& norm, NormSums& sums) {
  bf16* out = me.p.out.data;
  bool hasNorm = norm.partials.sums;
#pragma unroll
  for (int i = 0; i < kRowsPerLane; i++) {
    if (!rows.has(i)) break;
    uint4 bits = pack(result.row(i));
    if (out) storeBits(rows.in(out, i), bits);
    if (hasNorm) sums.addStored(bits);
  }
}

// Calls prefetchTile(tile) a step before the block starts on a tile, transform(step, octets) for what a thread has
// fetched, and store(rows, result) for each finished panel.
template <class Approach, class Transform, class Store>
DEVICE void multiplyTiles(const Lane& me, Approach prefetchTile, Transform transform, Store store) {
  const Product& p = me.p;
  auto patchOf = [&](const Step& s) { return sharedAddress() + s.stage * p.patch.stageSize; };
  auto weightsOf = [&](const Step& s) {
    return sharedAddress() + 2 * p.patch.stageSize + (p.weightsStay ? s.chunk : s.stage) * me.chunkBytes();
  };
  int firstInput = p.diagonal.firstInput(me.slice);
  Accumulator result;

  auto fetch = [&](const Step& s) {
    if (!p.weightsStay || s.index == me.worker) me.fetchWeights(weightsOf(s), s.chunk);
    if (s.chunk == 0) prefetchTile(s.tile);
    return p.patch.fetch(patchOf(s), s.tile, firstInput + 8 * p.patch.octets * s.chunk);
  };
  auto compute = [&](const Step& s) {
    int patch = patchOf(s), weights = weightsOf(s);
    me.forEachPanel(s.tile, [&](int slot, const Rows& rows) {
      me.multiply(result, s.chunk == 0, patch + slot, weights);
      if (s.chunk < p.chunks - 1) return;
      if (p.out.isFloat) return storeFloats(me, rows, result);
      store(rows, result);
    });
  };
  p.patch.clear(sharedAddress());
  pipeline(p.tiling, me.worker, p.workers, p.chunks, fetch, transform, compute);
}
