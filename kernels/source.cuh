// A feature map in global memory, and the transform that is applied as it is loaded.
#pragma once

#include <cfloat>

#include "numbers.cuh"

enum SourceKind {
  kPlain,
  kNormalised,    // (data·scale + shift)·gate
  kReLU,          // kNormalised, with ReLU before the gate
  kHardSwish,     // likewise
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

// ReLU and hard swish are both x·clamp(x·rise + base, 0, 1), and so is no activation. That passes NaN on.
struct Rectifier {
  float rise, base;

  DEVICE explicit Rectifier(int kind)
      : rise(kind == kReLU        ? FLT_MAX
             : kind == kHardSwish ? 1.0f / 6
                                  : 0),
        base(kind == kReLU        ? 0
             : kind == kHardSwish ? 0.5f
                                  : 1) {}

  DEVICE Octet operator()(const Octet& x) const {
    return makeOctet([&](int i) { return x[i] * __saturatef(x[i] * rise + base); });
  }

  DEVICE Octet slopes(const Octet& x) const {
    return makeOctet([&](int i) {
      float share = __saturatef(x[i] * rise + base);
      return share > 0 && share < 1 ? 2 * share - base : share;
    });
  }
};

// The forward transform of one octet of channels, if it has SiLU or no activation.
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

// The same with any activation. It costs more, so kernels have a version for each.
struct AnyActivation : Activation {
  Rectifier rectifier;

  DEVICE AnyActivation(const Source& source, int channel) : Activation(source, channel), rectifier(source.kind) {}

  DEVICE Octet value(const Octet& raw) const { return rectifier(Activation::value(raw)); }

  // Only for ReLU, hard swish or no activation.
  DEVICE void valueAndSlope(const Octet& raw, Octet& value, Octet& slope) const {
    Octet normalised = raw * scale + shift;
    value = rectifier(normalised), slope = rectifier.slopes(normalised);
  }
};

DEVICE Octet loadGate(const Source& source, int clip, int channel) {
  if (!source.gate) return filled(1);
  return loadOctet(source.gate + clip * source.channels + channel);
}
