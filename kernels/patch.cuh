// Staging for the convolutions. A block works on one tile of positions at a time. The patch of input under the tile is
// copied to shared memory while the previous one is in use, and transformed there once, however many taps read it.
//
// A patch is stored as one plane per octet of channels, with 16 bytes per position. Any eight neighbouring positions of
// a plane are then a conflict-free ldmatrix operand, and a tap is just an offset.
#pragma once

#include "source.cuh"

struct Tile {
  int clip, time, frequency;
};

// A tile's rows are its positions, frequency first.
struct Tiling {
  int tiles;
  Divisor perClip, perTime;  // counts of tiles
  int times, frequencyBits;  // a tile is times × 2^frequencyBits

  DEVICE Tile tile(int index) const {
    int clip = perClip.divide(index), within = index - clip * perClip.value, time = perTime.divide(within);
    return {clip, time * times, (within - time * perTime.value) << frequencyBits};
  }

  DEVICE int timeOf(int row) const { return row >> frequencyBits; }
  DEVICE int frequencyOf(int row) const { return row & ((1 << frequencyBits) - 1); }
};

DEVICE unsigned sharedAddress(const uint4* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts a 16-byte copy to shared memory or, without touching `from`, a fill with zeros.
DEVICE void copyAsync(uint4* to, const void* from, bool present = true) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from),
               "r"(present ? 16 : 0)
               : "memory");
}

DEVICE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
DEVICE void awaitAllButNewestCopies() { asm volatile("cp.async.wait_group 1;" ::: "memory"); }
DEVICE void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Where a slot of a patch lies in the source, from the tile's first position.
struct alignas(8) Slot {
  int element;
  short time, frequency;
};

struct Patch {
  Source source;
  const Slot* layout;
  int timeStride, frequencyStride;
  int slots, planeSize, octets;
  int laneBits;   // 2^laneBits neighbouring threads share a slot, one octet each
  int stageSize;  // in 16 bytes; a cotangent has a second set of planes for its raw values
  int rowPitch;   // slots from one time step of the tile to the next

  DEVICE int slotOf(const Tiling& tiling, int row) const {
    return tiling.timeOf(row) * rowPitch + tiling.frequencyOf(row);
  }

  DEVICE int octetOfThread() const { return threadIdx.x & ((1 << laneBits) - 1); }
  DEVICE int firstSlotOfThread() const { return threadIdx.x >> laneBits; }
  DEVICE int slotsPerRound() const { return kThreads >> laneBits; }

  // Starts loading `octets` octets from `firstChannel`. Returns a bit for each of this thread's slots that is no
  // padding.
  DEVICE unsigned fetch(uint4* stage, Tile tile, int firstChannel) const {
    if (octetOfThread() >= octets) return 0;
    int channel = firstChannel + 8 * octetOfThread();
    int time = tile.time * timeStride, frequency = tile.frequency * frequencyStride;
    int position = (tile.clip * source.times + time) * source.frequencies + frequency;
    unsigned times = channel < source.channels ? source.times : 0;
    auto forEachSlot = [&](auto load) {
      uint4* to = stage + octetOfThread() * planeSize;
      int round = slotsPerRound();
#pragma unroll 1
      for (int i = firstSlotOfThread(); i < slots; i += round) {
        int2 words = __ldg(reinterpret_cast<const int2*>(layout + i));
        Slot slot{words.x, short(words.y), short(words.y >> 16)};
        load(to + i, slot.element, time + slot.time < times, frequency + slot.frequency);
      }
    };

    unsigned frequencies = source.frequencies;
    if (source.kind >= kFloat) {
      int unfolded = source.kind == kUnfolded, channelsLeft = source.channels - channel;
      const float* from =
          reinterpret_cast<const float*>(source.data) + (unfolded ? position : position * source.channels + channel);
      forEachSlot([&](uint4* to, int element, bool inTime, unsigned frequency) {
        int count = inTime ? channelsLeft : 0;
        *to = pack(makeOctet([&](int i) {
          bool inside = (i < count) & (frequency + unfolded * i < frequencies);
          return inside ? __ldg(from + element + i) : 0;
        }));
      });
      return 0;
    }

    int first = position * source.channels + channel, rawOffset = octets * planeSize;
    unsigned present = 0, bit = 1;
    auto copySlots = [&](bool withRaw) {
      forEachSlot([&](uint4* to, int element, bool inTime, unsigned frequency) {
        bool inside = inTime && frequency < frequencies;
        copyAsync(to, source.data + (first + element), inside);
        if (withRaw) copyAsync(to + rawOffset, source.raw + (first + element), inside);
        if (inside) present |= bit;
        bit <<= 1;
      });
      return present;
    };
    return source.kind == kCotangent ? copySlots(true) : copySlots(false);  // a loop for each, with no test inside
  }

  // Transforms in place what this thread itself fetched, so it needs no barrier first. Padding stays zero.
  DEVICE void transform(uint4* stage, int clip, int firstChannel, unsigned present) const {
    if (source.kind == kPlain || !present) return;
    uint4* slot = stage + octetOfThread() * planeSize + firstSlotOfThread();
    int channel = firstChannel + 8 * octetOfThread();
    int round = slotsPerRound();
    auto update = [&](auto transformed) {
      for (; present; present >>= 1, slot += round)
        if (present & 1) *slot = pack(transformed(unpack(*slot)));
    };

    if (source.kind == kCotangent) {
      Octet scale = loadOctet(source.scale + channel), slope = loadOctet(source.slope + channel);
      Octet shift = loadOctet(source.shift + channel);
      return update([&](const Octet& d) { return d * scale + (unpack(slot[octets * planeSize]) * slope + shift); });
    }
    Activation activation(source, channel);
    if (!source.gate) return update([&](const Octet& raw) { return activation.value(raw); });
    Octet gate = loadGate(source, clip, channel);
    update([&](const Octet& raw) { return activation.value(raw) * gate; });
  }
};

// What a block has to do next: one chunk of the channels under one tile.
struct Step {
  int index;  // of the tile
  Tile tile;
  int chunk, stage;
};

// Takes a block through every `workers`-th tile from `worker`, in `chunks` steps each, with one step's loads always in
// flight behind the previous step's arithmetic. What fetch(step) returns is handed to transform(step, ·).
template <class Fetch, class Transform, class Compute>
DEVICE void pipeline(const Tiling& tiling, int worker, int workers, int chunks, Fetch fetch, Transform transform,
                     Compute compute) {
  Step step{}, next{worker, tiling.tile(worker), 0, 0};
  decltype(fetch(next)) fetched{};
  for (bool primed = false;; primed = true) {
    auto current = fetched;
    if (next.index < tiling.tiles) fetched = fetch(next);
    commitCopies();
    if (primed) {
      awaitAllButNewestCopies();
      transform(step, current);
      __syncthreads();
      compute(step);
      __syncthreads();
    }
    if (next.index >= tiling.tiles) return;
    step = next;
    next.stage ^= 1;
    if (++next.chunk < chunks) continue;
    next.chunk = 0;
    next.index += workers;
    next.tile = tiling.tile(next.index);
  }
}

// The feature map that a convolution writes. One row of a tile may stand for several neighbouring positions, its
// phases, which pose as further channels. That turns the gradient of a strided convolution into an ordinary one.
struct Target {
  bf16* data;
  int times, frequencies, channels;
  int timePhases, frequencyPhases, isFloat;

  struct Phase {
    int time, frequency;
  };

  DEVICE Phase phase(int index) const { return {index / frequencyPhases, index % frequencyPhases}; }

  // Negative outside the map.
  DEVICE int element(const Tiling& tiling, Tile tile, int row, Phase phase, int channel) const {
    int time = (tile.time + tiling.timeOf(row)) * timePhases + phase.time;
    int frequency = (tile.frequency + tiling.frequencyOf(row)) * frequencyPhases + phase.frequency;
    if (time >= times || frequency >= frequencies) return -1;
    return ((tile.clip * times + time) * frequencies + frequency) * channels + channel;
  }
};
