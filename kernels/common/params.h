/* Kernel parameters that plans, in C, and kernels, in CUDA, both read. */
#ifndef KERNELS_COMMON_PARAMS_H
#define KERNELS_COMMON_PARAMS_H

#include <stdint.h>

/* Marks a function, such as a shared-memory budget, on which a plan and its kernel must agree. */
#ifdef __CUDACC__
#define PLAN_AND_KERNEL __host__ __device__ constexpr
#else
#define PLAN_AND_KERNEL static inline
#endif

/* A tensor's address, and the strides in bytes of up to three outer dimensions. */
typedef struct {
  uint64_t data;
  int64_t stride[3];
} tensor_view;

PLAN_AND_KERNEL uint64_t view_at(tensor_view view, int i, int j, int k) {
  return view.data + i * view.stride[0] + j * view.stride[1] + k * view.stride[2];
}

/* Divides numbers below 2^31 by multiplying. */
typedef struct {
  uint32_t value;
  uint32_t multiplier;
  uint32_t shift;
} fast_divisor;

PLAN_AND_KERNEL int fast_divide(uint32_t number, fast_divisor by) {
  return (int)((uint64_t)number * by.multiplier >> by.shift);
}

/* The bytes of a swizzled tile, whose rows are whole 128-byte panels. */
PLAN_AND_KERNEL int tile_bytes(int rows, int row_bytes) {
  return rows * ((row_bytes + 127) / 128 * 128);
}

/* How an fp8 number in the upper byte of 16 bits becomes f16 or bf16. All but `shift` are pairs. */
typedef struct {
  uint32_t shift, mask; /* put its exponent and fraction in place */
  uint32_t rebias;      /* the factor that then corrects the exponent */
  uint32_t probe;       /* a factor that overflows only the codes past the largest number */
} fp8_format;

PLAN_AND_KERNEL fp8_format fp8_format_of(int e5m2, int bf16) {
  const fp8_format formats[2][2] = {
      {{1, 0x3f803f80, 0x5c005c00 /* 2^8 */, 0x58805880 /* 1.125 * 2^7 */},
       {4, 0x07f007f0, 0x7b807b80 /* 2^120 */, 0x7b107b10 /* 1.125 * 2^119 */}},
      {{0, 0x7f007f00, 0x3c003c00 /* 1 */, 0x3c003c00 /* 1 */},
       {3, 0x0fe00fe0, 0x77807780 /* 2^112 */, 0x77807780 /* 2^112 */}}};
  return formats[e5m2][bf16];
}

/* How q.k becomes a base-2 logit. Most problems need only `multiplier`, which the softmax folds
 * into its exponent. The rest are `rewritten` first, and have a multiplier of 1. */
typedef struct {
  uint64_t alibi_slopes; /* 0: none */
  uint64_t sinks;        /* 0: none */
  float multiplier;
  float before_cap; /* rewritten = after_cap * tanh(before_cap * q.k), or after_cap * q.k if 0 */
  float after_cap;
  float cap_exponent; /* 2 log2(e) * before_cap where the quick form of tanh will do, else 0 */
  int32_t rewritten;
  int32_t causal;
  int32_t behind;     /* how many keys before its own position a query sees */
  fast_divisor chunk; /* a query sees only keys of its own chunk; all zeros for none */
} score_options;

#endif
