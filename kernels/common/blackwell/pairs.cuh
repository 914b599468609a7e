// Arithmetic on two floats in one instruction, from sm_100.
#ifndef KERNELS_COMMON_BLACKWELL_PAIRS_CUH
#define KERNELS_COMMON_BLACKWELL_PAIRS_CUH

#include "kernels/common/ptx.cuh"

struct Pair {
  uint64_t bits;

  Pair() = default;
  DEVICE Pair(float both) : Pair(both, both) {}
  DEVICE Pair(float low, float high) {
    asm("mov.b64 %0, {%1, %2};" : "=l"(bits) : "f"(low), "f"(high));
  }

  DEVICE float2 split() const {
    float2 both;
    asm("mov.b64 {%0, %1}, %2;" : "=f"(both.x), "=f"(both.y) : "l"(bits));
    return both;
  }
};

DEVICE Pair operator+(Pair a, Pair b) {
  asm("add.rn.f32x2 %0, %0, %1;" : "+l"(a.bits) : "l"(b.bits));
  return a;
}

DEVICE Pair operator-(Pair a, Pair b) {
  asm("sub.rn.f32x2 %0, %0, %1;" : "+l"(a.bits) : "l"(b.bits));
  return a;
}

DEVICE Pair operator*(Pair a, Pair b) {
  asm("mul.rn.f32x2 %0, %0, %1;" : "+l"(a.bits) : "l"(b.bits));
  return a;
}

DEVICE Pair multiply_add(Pair a, Pair b, Pair c) {
  asm("fma.rn.f32x2 %0, %0, %1, %2;" : "+l"(a.bits) : "l"(b.bits), "l"(c.bits));
  return a;
}

DEVICE float max_of_three(float a, float b, float c) {
  asm("max.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
  return a;
}

DEVICE Pair fast_exp2(Pair x) {
  const float2 both = x.split();
  return {fast_exp2(both.x), fast_exp2(both.y)};
}

// 2^x for x up to 127, without the special function unit: a power of two for the nearest whole
// number, times a cubic in the rest. The cubic is 1 at 0, and within 1.02e-4 of 2^x, which is a
// fifth of f16's rounding unit. Like ex2, this gives 0 for -inf, and keeps NaN.
DEVICE Pair polynomial_exp2(Pair x) {
  float2 clamped = x.split();
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(clamped.x) : "f"(-127.0f));
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(clamped.y) : "f"(-127.0f));
  x = {clamped.x, clamped.y};
  // Adding this rounds to a whole number, whose low bits are then the power's exponent field.
  constexpr float kRounder = 0x1.8p23f + 127;
  const Pair rounded = x + kRounder, rest = x - (rounded - kRounder);
  const Pair slope = multiply_add(multiply_add(rest, 0.05500891f, 0.24221118f), rest, 0.69328295f);
  const auto power = [](float whole) { return __uint_as_float(__float_as_uint(whole) << 23); };
  const float2 whole = rounded.split();
  return multiply_add(slope, rest, 1.0f) * Pair(power(whole.x), power(whole.y));
}

#endif
