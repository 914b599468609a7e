#include "harness/sim/tensor_memory/scales.h"

#include <float.h>
#include <math.h>

enum { BIAS = 127, UE8M0_NAN = 0xff, F32_FRACTION_BITS = 23, F64_FRACTION_BITS = 52 };
enum { GROUPS = SIM_FP4_DEPTH / SIM_FP4_GROUP };

/* If a scale and a divided sum are both within 2 to the power of this, no step leaves the normal
 * floats. */
enum { MODERATE = 40 };

SIM_INLINE float joint_scale(uint32_t a, uint32_t b) {
  const int32_t exponent = (int32_t)(a + b) - 2 * BIAS;
  const bool holds =
      (a != UE8M0_NAN) & (b != UE8M0_NAN) & (exponent >= -MODERATE) & (exponent <= MODERATE);
  return holds ? sim_f32((uint32_t)(exponent + BIAS) << F32_FRACTION_BITS) : NAN;
}

SIM_VECTORIZED void sim_take_scales_out(const sim_patch_scales *scales, uint32_t first,
                                        uint32_t count, sim_column *restrict sums) {
  const float limit = (float)(UINT64_C(1) << MODERATE);
  for (uint32_t i = 0; i < count; i++) {
    for (int lane = 0; lane < SIM_LANES; lane++) {
      const float divided = sums[i][lane] / joint_scale(scales->a[lane], scales->b[first + i]);
      const bool holds =
          (sums[i][lane] == 0) | ((fabsf(divided) < limit) & (fabsf(divided) > 1 / limit));
      sums[i][lane] = holds ? divided : NAN;
    }
  }
}

SIM_VECTORIZED void sim_put_scales_in(const sim_patch_scales *scales, uint32_t first,
                                      uint32_t count, sim_column *restrict sums) {
  for (uint32_t i = 0; i < count; i++) {
    for (int lane = 0; lane < SIM_LANES; lane++)
      sums[i][lane] *= joint_scale(scales->a[lane], scales->b[first + i]);
  }
}

SIM_INLINE double larger(double a, double b) { return a > b ? a : b; }

/* 2 to the power of its exponent, which for a subnormal is `least`. */
SIM_INLINE double power_in(double value, double least) {
  return larger(sim_f64(sim_f64_bits(value) & UINT64_C(0x7ff) << F64_FRACTION_BITS), least);
}

/* For each group of k, in up to 32 rows or columns. */
typedef struct {
  double values[GROUPS][SIM_LANES], powers[GROUPS][SIM_LANES];
} group_scales;

static void decode_scales(const sim_product *product, const uint32_t *words, uint32_t count,
                          group_scales *scales) {
  const sim_type type = product->shape.scale;
  const double least = type == SIM_UE8M0 ? 0 : ldexp(1, sim_least_exponent(type));
  for (uint32_t group = 0; group < GROUPS; group++) {
    const uint32_t shift = 8 * (group * product->warp->op->count / GROUPS);
    for (uint32_t i = 0; i < count; i++) {
      scales->values[group][i] = sim_decode_float(type, words[i] >> shift & UINT8_MAX);
      scales->powers[group][i] = power_in(scales->values[group][i], least);
    }
  }
}

/* `tops` are the powers that each sum is aligned to. */
SIM_INLINE void add_groups(double terms[GROUPS][SIM_LANES], const double *restrict tops,
                           float *restrict sums) {
  const uint64_t kept = UINT64_MAX << (F64_FRACTION_BITS - F32_FRACTION_BITS);
  for (int lane = 0; lane < SIM_LANES; lane++) {
    const double units = (double)(UINT64_C(1) << SIM_FP4_FRACTION_BITS) / tops[lane];
    double total = trunc(sums[lane] * units);
#pragma GCC unroll 4
    for (int group = 0; group < GROUPS; group++) total += trunc(terms[group][lane] * units);
    const double cut = sim_f64(sim_f64_bits(total / units) & kept) + 0.0;
    const bool holds = (cut == 0) | ((fabs(cut) >= FLT_MIN) & (fabs(cut) <= FLT_MAX));
    sums[lane] = (float)(holds ? cut : NAN);
  }
}

SIM_VECTORIZED void sim_add_fp4_products(const sim_product *product, const sim_tensor_core *core,
                                         const sim_quarter_product *part, uint32_t first,
                                         uint32_t count, sim_column *sums) {
  const double least = ldexp(1, core->least_exponent);
  group_scales a;
  group_scales b;
  decode_scales(product, part->scales.a, SIM_LANES, &a);
  decode_scales(product, part->scales.b + first, count, &b);
  for (uint32_t i = 0; i < count; i++) {
    const float *column = part->b + (first + i) * SIM_FP4_DEPTH;
    double terms[GROUPS][SIM_LANES];
    double tops[SIM_LANES];
    for (int lane = 0; lane < SIM_LANES; lane++)
      tops[lane] = sums[i][lane] != 0 ? power_in(sums[i][lane], FLT_MIN) : least;
    for (uint32_t group = 0; group < GROUPS; group++) {
      sim_column dots = {0}; /* exact */
      for (uint32_t k = group * SIM_FP4_GROUP; k < (group + 1) * SIM_FP4_GROUP; k++) {
        for (int lane = 0; lane < SIM_LANES; lane++) dots[lane] += part->a[k][lane] * column[k];
      }
      for (int lane = 0; lane < SIM_LANES; lane++) {
        const double power = a.powers[group][lane] * b.powers[group][i];
        terms[group][lane] = dots[lane] * a.values[group][lane] * b.values[group][i];
        tops[lane] = larger(tops[lane], terms[group][lane] != 0 ? power : 0);
      }
    }
    add_groups(terms, tops, sums[i]);
  }
}
