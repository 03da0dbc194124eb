// bfloat16 storage and scalar functions.
#pragma once

#include "launch.cuh"

using bf16 = unsigned short;

DEVICE unsigned packPair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

DEVICE float2 unpackPair(unsigned pair) {
  float2 floats;
  asm("shl.b32 %0, %1, 16;" : "=f"(floats.x) : "r"(pair));
  asm("and.b32 %0, %1, 0xffff0000;" : "=f"(floats.y) : "r"(pair));
  return floats;
}

// Eight adjacent channels: 16 bytes as bfloat16, the widest access that a thread has.
struct Octet {
  float at[8] = {};

  DEVICE float& operator[](int i) { return at[i]; }
  DEVICE float operator[](int i) const { return at[i]; }
};

template <class Element>
DEVICE Octet makeOctet(Element element) {
  Octet octet;
#pragma unroll
  for (int i = 0; i < 8; i++) octet[i] = element(i);
  return octet;
}

DEVICE Octet filled(float value) {
  return makeOctet([&](int) { return value; });
}

DEVICE Octet operator+(const Octet& a, const Octet& b) {
  return makeOctet([&](int i) { return a[i] + b[i]; });
}

DEVICE Octet operator*(const Octet& a, const Octet& b) {
  return makeOctet([&](int i) { return a[i] * b[i]; });
}

DEVICE Octet operator*(const Octet& a, float b) {
  return makeOctet([&](int i) { return a[i] * b; });
}

DEVICE uint4 pack(const Octet& o) {
  return {packPair(o[0], o[1]), packPair(o[2], o[3]), packPair(o[4], o[5]), packPair(o[6], o[7])};
}

DEVICE Octet unpack(uint4 bits) {
  float2 a = unpackPair(bits.x), b = unpackPair(bits.y), c = unpackPair(bits.z), d = unpackPair(bits.w);
  return {{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
}

DEVICE Octet loadOctet(const float* from) {
  float4 a = __ldg(reinterpret_cast<const float4*>(from)), b = __ldg(reinterpret_cast<const float4*>(from) + 1);
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

DEVICE uint4 loadBits(const bf16* from) { return __ldg(reinterpret_cast<const uint4*>(from)); }
DEVICE void storeBits(bf16* to, uint4 bits) { __stwb(reinterpret_cast<uint4*>(to), bits); }

// Calls visit(element, octet of a, octet of b) for the elements first, first + step, … below end. b may be null.
template <class Visit>
DEVICE void forEachOctet(const bf16* a, const bf16* b, int first, int end, int step, Visit visit) {
  struct Pair {
    uint4 a, b;
  };
  auto load = [&](int element) { return Pair{loadBits(a + element), b ? loadBits(b + element) : uint4{}}; };
  forEachLoaded<4>(first, end, step, load,
                   [&](int element, const Pair& bits) { visit(element, unpack(bits.a), unpack(bits.b)); });
}

// Divides a number below 2³¹ in three instructions instead of twenty.
struct Divisor {
  int value, shift;     // shift = ⌈log₂ value⌉
  unsigned reciprocal;  // ⌈2^(31 + shift)/value⌉

  DEVICE int divide(unsigned n) const { return __umulhi(2 * n, reciprocal) >> shift; }
};

// One special-function instruction, good to 11 bits: more than bfloat16 keeps.
DEVICE float coarseTanh(float x) {
  float y;
  asm("tanh.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

DEVICE float coarseSigmoid(float x) { return 0.5f + 0.5f * coarseTanh(0.5f * x); }

// SiLU and its slope at 2·half. Callers halve their scale and shift once, which saves a multiplication per element.
DEVICE float siluOfHalf(float half) { return half + half * coarseTanh(half); }

DEVICE float siluSlopeOfHalf(float half, float tanh) { return 0.5f + 0.5f * (tanh + half * (1 - tanh * tanh)); }

DEVICE Octet siluOfHalf(const Octet& half) {
  return makeOctet([&](int i) { return siluOfHalf(half[i]); });
}

DEVICE Octet siluSlopesOfHalf(const Octet& half) {
  return makeOctet([&](int i) { return siluSlopeOfHalf(half[i], coarseTanh(half[i])); });
}

DEVICE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// Unlike fmaxf and fminf, these pass NaN on, so that a diverged run shows.
DEVICE float maximum(float a, float b) { return a > b || a != a ? a : b; }
DEVICE float minimum(float a, float b) { return a < b || a != a ? a : b; }
