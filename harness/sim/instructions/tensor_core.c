/* The model, one element at a time. tensor_tiles.c repeats it as vector code. */
#include "harness/sim/instructions/tensor_core.h"

#include <math.h>

enum { FP8_FRACTION_BITS = 13, NO_LEAST_EXPONENT = -999 };

static void set_fp8_path(sim_tensor_core *core, int cc, const sim_matrix_shape *shape) {
  if (cc < 90 || shape->instruction == SIM_WGMMA) {
    core->fraction_bits = FP8_FRACTION_BITS;
    core->result_bits = FP8_FRACTION_BITS + 1;
    core->least_exponent = NO_LEAST_EXPONENT;
  } else if (cc < 120 && shape->instruction != SIM_TCGEN05) {
    core->widened = true;
    core->a = core->b = SIM_F16;
    core->block = shape->k / 2U;
  }
}

sim_tensor_core sim_tensor_core_of(int cc, const sim_matrix_shape *shape) {
  const bool wide = cc >= 90;
  const bool half_sums = shape->c == SIM_F16 && shape->d == SIM_F16;
  sim_tensor_core core = {.block = (wide ? 32 : 16) / (sim_bytes(shape->a) ?: 1),
                          .fraction_bits = 24 + wide,
                          .least_exponent = (half_sums ? -20 : -132) - wide,
                          .result_bits = 24,
                          .a = shape->a,
                          .b = shape->b,
                          .sums = half_sums ? SIM_F16 : SIM_F32};
  if (sim_bits(shape->a) == 8) set_fp8_path(&core, cc, shape);
  /* ptxas makes it of instructions with a depth of 4, on every card. */
  if (shape->instruction == SIM_WMMA && shape->a == SIM_TF32) core.block = 4;
  if (core.block > shape->k) core.block = shape->k;
  return core;
}

/* A subnormal has its format's least exponent. */
static int exponent_in(sim_type format, double value) {
  const int exponent = ilogb(value);
  return exponent > sim_least_exponent(format) ? exponent : sim_least_exponent(format);
}

static double cut_to(double value, int exponent) {
  return ldexp(trunc(ldexp(value, -exponent)), exponent);
}

static float round_to_f16(double value) {
  return (float)sim_decode_float(SIM_F16, sim_encode_float(SIM_F16, value, SIM_NEAREST_EVEN));
}

/* Unlike IEEE's rounding toward zero, it overflows to infinity. */
static float round_sum(const sim_tensor_core *core, double sum) {
  if (sum == 0 || core->sums == SIM_F16) return round_to_f16(sum);
  if (fabs(sum) >= 0x1p128) return sum < 0 ? -INFINITY : INFINITY;
  return (float)cut_to(sum, exponent_in(SIM_F32, sum) - (core->result_bits - 1));
}

typedef struct {
  double value;
  int exponent; /* the sum of its factors', if it is finite and not zero */
} term;

static term term_of(sim_type format, double value) {
  return (term){value, value != 0 && isfinite(value) ? exponent_in(format, value) : 0};
}

static term product_of(term a, term b) {
  return (term){a.value * b.value, a.exponent + b.exponent};
}

static float add_terms(const sim_tensor_core *core, const term *terms, unsigned count, float c) {
  double sum = c;
  for (unsigned k = 0; k < count; k++) sum += terms[k].value;
  if (!isfinite(sum)) return isnan(sum) ? sim_f32(INT32_MAX) : (float)sum;

  int top = core->least_exponent;
  if (c != 0 && exponent_in(core->sums, c) > top) top = exponent_in(core->sums, c);
  for (unsigned k = 0; k < count; k++) {
    if (terms[k].value != 0 && terms[k].exponent > top) top = terms[k].exponent;
  }
  sum = cut_to(c, top - core->fraction_bits);
  for (unsigned k = 0; k < count; k++) sum += cut_to(terms[k].value, top - core->fraction_bits);
  return round_sum(core, sum) + 0.0F; /* a zero is never negative */
}

static float add_block(const sim_tensor_core *core, const float *a, const float *b,
                       unsigned b_stride, term scale, float c) {
  term terms[SIM_MAX_K];
  for (unsigned k = 0; k < core->block; k++)
    terms[k] =
        product_of(scale, product_of(term_of(core->a, a[k]), term_of(core->b, b[k * b_stride])));
  return add_terms(core, terms, core->block, c);
}

float sim_tensor_dot(const sim_tensor_core *core, const float *a, const float *b, unsigned b_stride,
                     unsigned depth, float c) {
  for (unsigned k = 0; k < depth; k += core->block)
    c = add_block(core, a + k, b + k * b_stride, b_stride, (term){1, 0}, c);
  return c;
}

static term scale_of(const sim_block_scales *scales, unsigned block) {
  /* The least ue8m0 is no subnormal, and f64's range says so. */
  const sim_type format = scales->type == SIM_UE8M0 ? SIM_F64 : scales->type;
  return product_of(term_of(format, sim_decode_float(scales->type, scales->a >> 8 * block)),
                    term_of(format, sim_decode_float(scales->type, scales->b >> 8 * block)));
}

float sim_scaled_dot(const sim_tensor_core *core, const float *a, const float *b, unsigned b_stride,
                     unsigned depth, const sim_block_scales *scales, float c) {
  if (depth < SIM_FP4_DEPTH) return add_block(core, a, b, b_stride, scale_of(scales, 0), c);
  term groups[SIM_FP4_DEPTH / SIM_FP4_GROUP];
  for (unsigned group = 0; group < SIM_COUNT(groups); group++) {
    double sum = 0;
    for (unsigned k = group * SIM_FP4_GROUP; k < (group + 1) * SIM_FP4_GROUP; k++)
      sum += (double)a[k] * b[k * b_stride];
    groups[group] = scale_of(scales, group * scales->count / SIM_COUNT(groups));
    groups[group].value *= sum;
  }
  sim_tensor_core wider = *core;
  wider.fraction_bits = SIM_FP4_FRACTION_BITS;
  return add_terms(&wider, groups, SIM_COUNT(groups), c);
}
