/* Whole products on a tensor core, a row of a tile to a vector. Aligned terms are added as
 * integers. The rare element that is near the ends of f32's range, or not finite, goes to
 * sim_tensor_dot. */
#include <math.h>

#include "harness/sim/instructions/tensor_core.h"

typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(32), aligned(4), may_alias));
typedef uint32_t words __attribute__((vector_size(32)));

enum { SIDE = SIM_TILE_SIDE, TILE = SIDE * SIDE, MAX_M = 32 };
enum { F32_BIAS = 127, F32_FRACTION_BITS = 23, F64_FRACTION_BITS = 52, F16_FRACTION_BITS = 10 };

/* Exponents that stand for zero and for infinity or NaN. They stay apart from all others when two
 * are added. */
enum { OF_ZERO = -1000, OF_NOT_FINITE = 2000 };

/* Between these exponents, a block's scale, its terms that matter and its sum are normal floats. */
enum { LOWEST_TOP = -100, HIGHEST_TOP = 119 };

/* A term is below 2^27, so this many and the accumulator fit in 32 bits. */
enum { TERMS_PER_INTEGER = 8 };

SIM_INLINE int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

SIM_INLINE void find_exponents(sim_type format, const float *restrict values, unsigned count,
                               int32_t *restrict exponents) {
  const int32_t least = sim_least_exponent(format);
  for (unsigned start = 0; start < count; start += SIDE, values += SIDE, exponents += SIDE) {
    for (int i = 0; i < SIDE; i++) {
      const int32_t magnitude = (int32_t)(sim_f32_bits(values[i]) & INT32_MAX);
      const int32_t exponent = larger((magnitude >> F32_FRACTION_BITS) - F32_BIAS, least);
      exponents[i] = !magnitude ? OF_ZERO : exponent > F32_BIAS ? OF_NOT_FINITE : exponent;
    }
  }
}

/* The factors of one block of one tile. */
typedef struct {
  const float *a, *b;
  const int32_t *a_exponents, *b_exponents;
  unsigned a_stride, b_stride;
} block_factors;

SIM_INLINE void find_tops(const sim_tensor_core *core, const block_factors *in, const float *sums,
                          int32_t *tops) {
  integers rows[SIDE];
  find_exponents(core->sums, sums, TILE, tops);
  memcpy(rows, tops, sizeof rows);
  for (unsigned k = 0; k < core->block; k++) {
    const integers b = *(const integers *)&in->b_exponents[k * in->b_stride];
#pragma GCC unroll 8
    for (unsigned row = 0; row < SIDE; row++) {
      const integers exponents = in->a_exponents[row * in->a_stride + k] + b;
      integers top;
      for (int i = 0; i < SIDE; i++) top[i] = larger(rows[row][i], exponents[i]);
      rows[row] = top;
    }
  }
  memcpy(tops, rows, sizeof rows);
}

/* A block's last kept bit is 1 / scale. An element that is out of range gets a scale of 0, and
 * makes this return true. */
SIM_INLINE bool find_scales(const sim_tensor_core *core, const int32_t *restrict tops,
                            float *restrict scales) {
  const int32_t least = larger(core->least_exponent, LOWEST_TOP);
  const int32_t biased = F32_BIAS + core->fraction_bits;
  int32_t any = 0;
  for (int i = 0; i < TILE; i++) {
    const int32_t out =
        (tops[i] > HIGHEST_TOP) | ((tops[i] < LOWEST_TOP) & (tops[i] > OF_ZERO / 2));
    const uint32_t bits = (uint32_t)(biased - larger(tops[i], least)) << F32_FRACTION_BITS;
    scales[i] = sim_f32(out ? 0 : bits);
    any |= out;
  }
  return any;
}

/* Converting to an integer is what cuts a term toward zero. */
SIM_INLINE void add_terms(const sim_tensor_core *core, const block_factors *in, const float *sums,
                          const float *scales, double *restrict totals) {
  const unsigned each = core->block < TERMS_PER_INTEGER ? core->block : TERMS_PER_INTEGER;
  const floats *scale = (const floats *)scales;
  for (unsigned first = 0; first < core->block; first += each) {
    words rows[SIDE]; /* unsigned, since an element that is out of range may overflow */
#pragma GCC unroll 8
    for (int row = 0; row < SIDE; row++) {
      const floats start = ((const floats *)sums)[row] * scale[row];
      rows[row] = first ? (words){0} : (words) __builtin_convertvector(start, integers);
    }
    for (unsigned k = first; k < first + each; k++) {
      const floats b = *(const floats *)&in->b[k * in->b_stride];
#pragma GCC unroll 8
      for (unsigned row = 0; row < SIDE; row++) {
        const floats terms = in->a[row * in->a_stride + k] * b * scale[row];
        rows[row] += (words) __builtin_convertvector(terms, integers);
      }
    }
    int32_t part[TILE];
    memcpy(part, rows, sizeof part);
    for (int i = 0; i < TILE; i++) totals[i] += part[i];
  }
}

SIM_INLINE void cut_to_f32(int result_bits, const double *restrict totals,
                           const float *restrict scales, float *restrict results) {
  const uint64_t kept = UINT64_MAX << (F64_FRACTION_BITS + 1 - result_bits);
  for (int i = 0; i < TILE; i++)
    results[i] = (float)sim_f64(sim_f64_bits(totals[i]) & kept) / scales[i];
}

/* Adding a number whose last bit is f16's last one rounds to nearest. */
SIM_INLINE void round_to_f16(const double *restrict totals, const float *restrict scales,
                             float *restrict results) {
  for (int i = 0; i < TILE; i++) {
    const double sum = totals[i] / scales[i];
    const double power = sim_f64(sim_f64_bits(sum) & UINT64_C(0x7ff) << F64_FRACTION_BITS);
    const double shift = (power > 0x1p-14 ? power : 0x1p-14) * 1.5 *
                         (double)(UINT64_C(1) << (F64_FRACTION_BITS - F16_FRACTION_BITS));
    const float rounded = (float)(sum + shift - shift);
    results[i] = fabsf(rounded) < 0x1p16F ? rounded : rounded * INFINITY;
  }
}

SIM_INLINE void add_block(const sim_tensor_core *core, const block_factors *in, float *sums) {
  _Alignas(32) int32_t tops[TILE];
  _Alignas(32) float scales[TILE];
  _Alignas(32) float results[TILE];
  _Alignas(32) double totals[TILE] = {0};
  find_tops(core, in, sums, tops);
  const bool any_out_of_range = find_scales(core, tops, scales);
  add_terms(core, in, sums, scales, totals);
  if (core->sums == SIM_F16) {
    round_to_f16(totals, scales, results);
  } else {
    cut_to_f32(core->result_bits, totals, scales, results);
  }
  for (unsigned i = 0; any_out_of_range && i < TILE; i++) {
    if (scales[i] != 0) continue;
    results[i] = sim_tensor_dot(core, in->a + i / SIDE * in->a_stride, in->b + i % SIDE,
                                in->b_stride, core->block, sums[i]);
  }
  memcpy(sums, results, sizeof results);
}

SIM_VECTORIZED static void multiply_in_blocks(const sim_tensor_core *core,
                                              const sim_matrix_shape *shape, const float *a,
                                              const float *b, float *sums) {
  _Alignas(32) int32_t a_exponents[MAX_M * SIM_MAX_K];
  _Alignas(32) int32_t b_exponents[SIM_MAX_K * SIM_MAX_N];
  find_exponents(core->a, a, (unsigned)shape->m * shape->k, a_exponents);
  find_exponents(core->b, b, (unsigned)shape->k * shape->n, b_exponents);
  for (unsigned column = 0; column < shape->n; column += SIDE) {
    for (unsigned row = 0; row < shape->m; row += SIDE, sums += TILE) {
      for (unsigned k = 0; k < shape->k; k += core->block) {
        const unsigned in_a = row * shape->k + k;
        const unsigned in_b = k * shape->n + column;
        const block_factors in = {a + in_a,           b + in_b, a_exponents + in_a,
                                  b_exponents + in_b, shape->k, shape->n};
        add_block(core, &in, sums);
      }
    }
  }
}

/* Only mma is widened, and its tiles are 16 by 8. The first instruction takes the lower half of
 * each register, so the k with k % 4 < 2, and the second takes the rest. */
static void multiply_widened(const sim_tensor_core *core, const sim_matrix_shape *shape,
                             const float *a, const float *b, float *sums) {
  enum { M = 2 * SIDE };
  float sorted_a[M * SIM_MAX_K];
  float sorted_b[SIM_MAX_K * SIDE];
  float products[M * SIDE] = {0};
  for (unsigned k = 0; k < shape->k; k++) {
    const unsigned to = k / 2 % 2 * core->block + k / 4 * 2 + k % 2;
    for (unsigned row = 0; row < M; row++) sorted_a[row * shape->k + to] = a[row * shape->k + k];
    memcpy(&sorted_b[to * SIDE], &b[k * SIDE], SIDE * sizeof *b);
  }
  multiply_in_blocks(core, shape, sorted_a, sorted_b, products);
  for (int i = 0; i < M * SIDE; i++) {
    const float sum = sums[i] + products[i];
    sums[i] = isnan(sum) ? sim_f32(INT32_MAX) : sum;
  }
}

void sim_tensor_multiply(const sim_tensor_core *core, const sim_matrix_shape *shape, const float *a,
                         const float *b, float *sums) {
  (core->widened ? multiply_widened : multiply_in_blocks)(core, shape, a, b, sums);
}
