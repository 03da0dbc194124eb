// A block works on one tile of a feature map at a time, and loads the next while it does.
#pragma once

#include "numbers.cuh"
#include "shared.cuh"

// The first position of a tile.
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

// What a block has to do next: one chunk of the channels under one tile, in one of two stages of shared memory.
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
  int times, frequencies, channels, isFloat;
  int timePhases, frequencyPhases;
  bf16* data;

  // An element of the map, counted from a tile's first.
  struct Place {
    int time, frequency, channel;
  };

  // A distance in time.
  struct Stride {
    int times, elements;
  };

  // An element, and how many times the map has from there on. There are none if it lies outside.
  struct Column {
    int element, times;

    DEVICE void advance(Stride stride) { element += stride.elements, times -= stride.times; }
  };

  // The number of channels when phases count as channels.
  DEVICE int width() const { return timePhases * frequencyPhases * channels; }

  // For a row of a tile and a column of the width. A column beyond it has a place outside the map.
  DEVICE Place place(int time, int frequency, int column) const {
    int phase = column / channels;
    return {time * timePhases + phase / frequencyPhases,
            column < width() ? frequency * frequencyPhases + phase % frequencyPhases : frequencies, column % channels};
  }

  DEVICE Stride stride(int tileTimes) const {
    return {tileTimes * timePhases, tileTimes * timePhases * frequencies * channels};
  }

  DEVICE Column column(Tile tile, Place place) const {
    int time = tile.time * timePhases + place.time, frequency = tile.frequency * frequencyPhases + place.frequency;
    return {((tile.clip * times + time) * frequencies + frequency) * channels + place.channel,
            frequency < frequencies ? times - time : 0};
  }
};
