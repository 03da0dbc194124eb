// Tensor-core primitives. Fragments are laid out as in the PTX manual's mma.m16n8k16.
#pragma once

#include "launch.cuh"

DEVICE float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// Loads four 8×8 bfloat16 matrices. Lanes 8i to 8i + 7 each give the shared address of one row of matrix i.
DEVICE uint4 loadMatrices(unsigned row) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(row)
               : "memory");
  return m;
}

DEVICE uint4 loadTransposedMatrices(unsigned row) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(row)
               : "memory");
  return m;
}

// sum (16×8) += a (16×16) · b (16×8)
DEVICE void multiplyAdd(float4& sum, uint4 a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%10, %11, %12, %13};"
      : "=f"(sum.x), "=f"(sum.y), "=f"(sum.z), "=f"(sum.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1), "f"(sum.x), "f"(sum.y), "f"(sum.z), "f"(sum.w));
}

// sums (16×32) += a (16×16) · [left, right] (16×32)
DEVICE void multiplyAdd(float4 (&sums)[4], uint4 a, uint4 left, uint4 right) {
  multiplyAdd(sums[0], a, left.x, left.y);
  multiplyAdd(sums[1], a, left.z, left.w);
  multiplyAdd(sums[2], a, right.x, right.y);
  multiplyAdd(sums[3], a, right.z, right.w);
}
