// A feature map in global memory, and the transform that is applied as it is loaded.
#pragma once

#include "numbers.cuh"

enum SourceKind {
  kPlain,
  kNormalised,    // (data·scale + shift)·gate
  kActivated,     // SiLU(data·scale + shift)·gate
  kBlended,       // data·scale + shift + raw·slope + rawShift, the last two vectors being optional
  kActivatedSum,  // SiLU(data·scale + shift) + SiLU(raw·slope + rawShift), which only `conv` takes
  kFloat,         // float32 in whole octets
  kRagged,        // float32 with any number of channels
  kUnfolded,      // one float32 channel, whose next `channels` frequencies pose as channels
};

// Laid out [clip, time, frequency, channel], with fewer than 2³¹ elements.
struct Source {
  int kind, times, frequencies, channels;
  const bf16 *data, *raw;
  const float *scale, *slope, *shift, *rawShift, *gate;
};

// The forward transform of one octet of channels.
struct Activation {
  Octet scale = filled(1), shift;
  bool silu;

  DEVICE Activation(const Source& source, int channel) : silu(source.kind == kActivated) {
    if (source.kind == kPlain) return;
    float factor = silu ? 0.5f : 1;
    scale = loadOctet(source.scale + channel) * factor;
    shift = loadOctet(source.shift + channel) * factor;
  }

  DEVICE Octet value(const Octet& raw) const {
    Octet normalised = raw * scale + shift;
    return silu ? siluOfHalf(normalised) : normalised;
  }

  // Both from one tanh. The slope is SiLU's, whether or not the value has it.
  DEVICE void valueAndSlope(const Octet& raw, Octet& value, Octet& slope) const {
    Octet half = raw * scale + shift, tanh = makeOctet([&](int i) { return coarseTanh(half[i]); });
    value = makeOctet([&](int i) { return silu ? half[i] + half[i] * tanh[i] : half[i]; });
    slope = makeOctet([&](int i) { return siluSlopeOfHalf(half[i], tanh[i]); });
  }
};

DEVICE Octet loadGate(const Source& source, int clip, int channel) {
  if (!source.gate) return filled(1);
  return loadOctet(source.gate + clip * source.channels + channel);
}
