// Staging for the convolutions. The patch of input under a tile is copied to shared memory while the previous one is in
// use, and transformed there once, however many taps read it.
//
// A patch is stored as one plane per octet of channels, with a slot of 16 bytes per position. Any eight neighbouring
// slots of a plane are then a conflict-free ldmatrix operand, and a tap is just an offset.
//
// Each thread keeps to one octet at one frequency, and steps through time. So its loops only add constants to two
// addresses, whatever the shapes, and padding shortens a loop instead of being tested for.
#pragma once

#include "source.cuh"
#include "tiling.cuh"

// A thread's first octet in a patch, counted from the tile's first position and the chunk's first channel.
struct alignas(16) Start {
  int slot, time, frequency, channel;
};

// The octets that one thread has fetched: the addresses of their slots, and the first one's element in the source.
struct Fetched {
  int begin, end, element, channel;

  DEVICE bool isEmpty() const { return begin >= end; }
};

// Distances in shared memory are in bytes.
struct Patch {
  Source source;
  int timesPerRound, slotsPerRound, elementsPerRound;  // from one of a thread's octets to the next
  int secondPlanes;                                    // hold raw values to blend, or the upper halves of floats
  int timeStride, frequencyStride, endTime, timeStep;  // a patch ends at endTime, and a time takes timeStep bytes
  int timePitch, frequencyPitch;                       // from one row of the tile to its neighbours
  const Start* starts;                                 // [thread]
  int times, octets, planeSize, stageSize;
  int hasMargin;  // slots that are padding in every tile, and so are never fetched

  DEVICE int slotOf(int time, int frequency) const { return time * timePitch + frequency * frequencyPitch; }

  // Zeroes both stages before their first use, since nothing else writes the margin. All threads call it.
  DEVICE void clear(int stages) const {
    if (hasMargin) clearShared(stages, 2 * stageSize);
  }

  // Calls visit(slot, element) for each octet.
  template <class Visit>
  DEVICE void forEach(const Fetched& octets, Visit visit) const {
    int slotStep = slotsPerRound, elementStep = elementsPerRound;
#pragma unroll 1
    for (int slot = octets.begin, element = octets.element; slot < octets.end; slot += slotStep, element += elementStep)
      visit(slot, element);
  }

  // Starts loading a chunk of channels into a stage, and fills the padding with zeros.
  DEVICE Fetched fetch(int stage, Tile tile, int firstChannel) const {
    int4 words = __ldg(reinterpret_cast<const int4*>(starts + threadIdx.x));
    Start start{words.x, words.y, words.z, words.w};
    int time = tile.time * timeStride + start.time, frequency = tile.frequency * frequencyStride + start.frequency;
    int channel = firstChannel + start.channel, times = endTime - start.time;
    bool unfolded = source.kind == kUnfolded;
    bool inside = (unsigned(frequency) < source.frequencies | unfolded) & (channel < source.channels);

    int slot = stage + start.slot, last = slot + times * timeStep;
    int end = inside ? slot + min(times, source.times - time) * timeStep : slot;
#pragma unroll 1
    for (; time < 0 && slot < end; time += timesPerRound, slot += slotsPerRound) storeShared(slot, {});
    int position = (tile.clip * source.times + time) * source.frequencies + frequency;
    Fetched octets{slot, end, position * (unfolded ? 1 : source.channels) + channel, channel};
    if (end < last) clearFrom(slot, end, last);

    if (source.kind < kBlended) {
      forEach(octets, [data = source.data](int slot, int element) { copyAsync(slot, data + element); });
    } else if (source.kind < kFloat) {
      forEach(octets, [data = source.data, raw = source.raw, second = secondPlanes](int slot, int element) {
        copyAsync(slot, data + element);
        copyAsync(slot + second, raw + element);
      });
    } else {
      fetchFloats(octets, unfolded ? frequency : 0);
    }
    return octets;
  }

  // Zeroes this thread's slots from `first` to before `last`, stepping on from `slot`.
  DEVICE void clearFrom(int slot, int first, int last) const {
#pragma unroll 1
    for (; slot < last; slot += slotsPerRound)
      if (slot >= first) storeShared(slot, {});
  }

  DEVICE void fetchFloats(const Fetched& octets, int frequency) const {
    const float* data = reinterpret_cast<const float*>(source.data);
    int second = secondPlanes;
    if (source.kind == kFloat) {
      return forEach(octets, [&](int slot, int element) {
        copyAsync(slot, data + element);
        copyAsync(slot + second, data + element + 4);
      });
    }
    // The octet's floats from `first` to before `end` exist.
    int first = -frequency, end = source.channels - octets.channel;
    if (source.kind == kUnfolded) end = min(end, source.frequencies - frequency);
    forEach(octets, [&](int slot, int element) {
#pragma unroll
      for (int i = 0; i < 8; i++)
        copyFloatAsync(slot + i / 4 * second + i % 4 * 4, data + element + i, (i >= first) & (i < end));
    });
  }

  // Replaces each fetched octet by changed(octet). A thread changes only what it fetched, so it needs no barrier first.
  template <class Changed>
  DEVICE void change(const Fetched& octets, Changed changed) const {
    forEach(octets, [&](int slot, int) { storeShared(slot, pack(changed(unpack(loadShared(slot))))); });
  }

  // Replaces each fetched octet by blended(data, raw). That also goes to `copy`, a map like the source, if it is not
  // null. Where patches overlap, they store the same bits.
  template <class Blended>
  DEVICE void blend(const Fetched& octets, bf16* copy, Blended blended) const {
    forEach(octets, [&, second = secondPlanes](int slot, int element) {
      uint4 bits = pack(blended(unpack(loadShared(slot)), unpack(loadShared(slot + second))));
      storeShared(slot, bits);
      if (copy) storeBits(copy + element, bits);
    });
  }

  DEVICE void packFloats(const Fetched& octets) const {
    forEach(octets, [second = secondPlanes](int slot, int) {
      auto pair = [](unsigned low, unsigned high) { return packPair(__uint_as_float(low), __uint_as_float(high)); };
      uint4 a = loadShared(slot), b = loadShared(slot + second);
      storeShared(slot, {pair(a.x, a.y), pair(a.z, a.w), pair(b.x, b.y), pair(b.z, b.w)});
    });
  }

  // Applies the source's transform in place.
  DEVICE void transform(const Fetched& octets, int clip, bf16* copy = nullptr) const {
    int kind = source.kind, channel = octets.channel;
    if (kind == kPlain || octets.isEmpty()) return;
    if (kind >= kFloat) return packFloats(octets);
    Octet scale = loadOctet(source.scale + channel), shift = loadOctet(source.shift + channel);
    if (kind == kBlended) {
      Octet slope = source.slope ? loadOctet(source.slope + channel) : filled(1);
      if (source.rawShift) shift = shift + loadOctet(source.rawShift + channel);
      blend(octets, copy, [&](const Octet& data, const Octet& raw) { return data * scale + (raw * slope + shift); });
    } else if (kind < kActivated) {
      Octet gate = loadGate(source, clip, channel);
      if (kind != kNormalised) {
        Rectifier rectify(kind);
        return change(octets, [&](const Octet& raw) { return rectify(raw * scale + shift) * gate; });
      }
      change(octets, [&](const Octet& raw) { return (raw * scale + shift) * gate; });
    } else if (scale = scale * 0.5f, shift = shift * 0.5f; source.gate) {
      Octet gate = loadGate(source, clip, channel);
      change(octets, [&](const Octet& raw) { return siluOfHalf(raw * scale + shift) * gate; });
    } else {
      change(octets, [&](const Octet& raw) { return siluOfHalf(raw * scale + shift); });
    }
  }
};
