/* The commonest plain instructions again, as loops over all 32 lanes that the compiler turns into
 * vector code. They give the same bits as the lane functions, which remain the definition, but for
 * the last bit of ex2. */
#include <math.h>
#include <stdlib.h>

#include "harness/sim/instructions/instructions.h"

/* `a` to `f` are the input slots in order, so a 64-bit input is two of them. */
#define VECTOR_HANDLER(name, words, expression)                                                 \
  SIM_VECTORIZED static void name(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) { \
    const uint32_t *in[6];                                                                      \
    for (int k = 0; k < 6; k++) in[k] = warp->slots[op->in[k < op->in_count ? k : 0]];          \
    sim_vector low;                                                                             \
    sim_vector high;                                                                            \
    for (int i = 0; i < SIM_LANES; i++) {                                                       \
      __attribute__((unused)) uint32_t a = in[0][i], b = in[1][i], c = in[2][i], d = in[3][i],  \
                                       e = in[4][i], f = in[5][i];                              \
      __typeof__(expression) result = (expression);                                             \
      low[i] = (uint32_t)result;                                                                \
      high[i] = (uint32_t)((uint64_t)result >> 32);                                             \
    }                                                                                           \
    sim_put(warp, op->out[0], low, lanes);                                                      \
    if ((words) == 2) sim_put(warp, op->out[1], high, lanes);                                   \
  }

SIM_INLINE uint64_t wide(uint32_t low, uint32_t high) { return low | (uint64_t)high << 32; }
SIM_INLINE int32_t s32(uint32_t bits) { return (int32_t)bits; }
SIM_INLINE int64_t s64(uint32_t low, uint32_t high) { return (int64_t)wide(low, high); }
SIM_INLINE uint32_t truth(bool holds) { return -(uint32_t)holds; }
SIM_INLINE uint32_t pick(uint32_t mask, uint32_t a, uint32_t b) { return (a & mask) | (b & ~mask); }
SIM_INLINE float f32(uint32_t bits) { return sim_f32(bits); }
SIM_INLINE uint32_t is_nan(uint32_t bits) { return truth(s32(bits & INT32_MAX) > 0x7f800000); }
SIM_INLINE uint32_t bits(float value) {
  return pick(is_nan(sim_f32_bits(value)), INT32_MAX, sim_f32_bits(value));
}
SIM_INLINE uint32_t flush(uint32_t x) { return x & (truth(x & 0x7f800000) | 0x80000000); }
SIM_INLINE float flushed(uint32_t x) { return f32(flush(x)); }

/* Compares as integers, so that -0 is below +0. */
SIM_INLINE uint32_t extreme(uint32_t a, uint32_t b, uint32_t want_greater) {
  uint32_t a_is_less =
      truth(s32(a ^ (uint32_t)(s32(a) >> 31) >> 1) < s32(b ^ (uint32_t)(s32(b) >> 31) >> 1));
  return bits(f32(pick(is_nan(b) | (~is_nan(a) & (a_is_less ^ want_greater)), a, b)));
}

/* A sum that is rounded down, of flushed inputs. */
SIM_INLINE uint32_t sum_below(uint32_t a, uint32_t b) {
  const float sum = -(-f32(a) - f32(b)); /* x - x is -0 */
  const float part = sum - f32(a);
  const float error = (f32(a) - (sum - part)) + (f32(b) - part);
  const uint32_t overflowed =
      truth(sum == INFINITY) & truth(a != 0x7f800000) & truth(b != 0x7f800000);
  const uint32_t step = (uint32_t)(s32(bits(sum)) >> 31) | 1;
  return flush(bits(sum) - (step & (truth(error < 0) | overflowed)));
}

SIM_INLINE uint32_t fused(uint32_t a, uint32_t b, uint32_t c) {
  return bits(fmaf(f32(a), f32(b), f32(c)));
}
SIM_INLINE uint32_t fused_ftz(uint32_t a, uint32_t b, uint32_t c) {
  return flush(fused(flush(a), flush(b), flush(c)));
}
SIM_INLINE uint32_t sum_ftz(uint32_t a, uint32_t b) { return flush(bits(flushed(a) + flushed(b))); }
SIM_INLINE uint32_t product_ftz(uint32_t a, uint32_t b) {
  return flush(bits(flushed(a) * flushed(b)));
}

SIM_INLINE uint32_t to_bf16(uint32_t x) {
  return pick(is_nan(x), 0x7fff, (x + 0x7fff + (x >> 16 & 1)) >> 16);
}

/* 2^n times the Taylor series of 2^r for |r| <= 1/2, in double. */
SIM_INLINE uint32_t power_of_two(uint32_t x) {
  double clamped = f32(extreme(extreme(x, sim_f32_bits(-200), UINT32_MAX), sim_f32_bits(200), 0));
  double shifted = clamped + 0x1.8p52;
  double t = (clamped - (shifted - 0x1.8p52)) * M_LN2;
  double t2 = t * t;
  double tail = (1 / 720. + t * (1 / 5040.)) + t2 * (1 / 40320. + t * (1 / 362880.));
  double series =
      (1 + t) + t2 * ((1 / 2. + t * (1 / 6.)) + t2 * ((1 / 24. + t * (1 / 120.)) + t2 * tail));
  return pick(is_nan(x), INT32_MAX,
              sim_f32_bits((float)sim_f64(sim_f64_bits(series) + (sim_f64_bits(shifted) << 52))));
}

// clang-format off
VECTOR_HANDLER(add_32, 1, a + b)
VECTOR_HANDLER(sub_32, 1, a - b)
VECTOR_HANDLER(mul_32, 1, a * b)
VECTOR_HANDLER(mad_32, 1, a * b + c)
VECTOR_HANDLER(neg_32, 1, -a)
VECTOR_HANDLER(mul_hi_s32, 1, (uint32_t)((int64_t)s32(a) * s32(b) >> 32))
VECTOR_HANDLER(mul_hi_u32, 1, (uint32_t)((uint64_t)a * b >> 32))
VECTOR_HANDLER(min_s32, 1, s32(a) < s32(b) ? a : b)
VECTOR_HANDLER(max_s32, 1, s32(a) > s32(b) ? a : b)
VECTOR_HANDLER(min_u32, 1, a < b ? a : b)
VECTOR_HANDLER(max_u32, 1, a > b ? a : b)
VECTOR_HANDLER(and_32, 1, a & b)
VECTOR_HANDLER(or_32, 1, a | b)
VECTOR_HANDLER(xor_32, 1, a ^ b)
VECTOR_HANDLER(not_32, 1, ~a)
VECTOR_HANDLER(shl_32, 1, a << (b & 31) & truth(b < 32))
VECTOR_HANDLER(shr_u32, 1, a >> (b & 31) & truth(b < 32))
VECTOR_HANDLER(shr_s32, 1, (uint32_t)(s32(a) >> (b < 31 ? b : 31)))
VECTOR_HANDLER(select_32, 1, pick(c, a, b))
VECTOR_HANDLER(copy_32, 1, a)
VECTOR_HANDLER(low_16, 1, a & 0xffff)
VECTOR_HANDLER(select_16, 1, pick(c, a, b) & 0xffff)

VECTOR_HANDLER(add_64, 2, wide(a + c, b + d + (a + c < a)))
VECTOR_HANDLER(sub_64, 2, wide(a - c, b - d - (a < c)))
VECTOR_HANDLER(mul_64, 2, wide(a, b) * wide(c, d))
VECTOR_HANDLER(mul_wide_s32, 2, (uint64_t)((int64_t)s32(a) * s32(b)))
VECTOR_HANDLER(mul_wide_u32, 2, (uint64_t)a * b)
VECTOR_HANDLER(mad_wide_s32, 2, (uint64_t)((int64_t)s32(a) * s32(b)) + wide(c, d))
VECTOR_HANDLER(mad_wide_u32, 2, (uint64_t)a * b + wide(c, d))
VECTOR_HANDLER(and_64, 2, wide(a & c, b & d))
VECTOR_HANDLER(or_64, 2, wide(a | c, b | d))
VECTOR_HANDLER(shl_64, 2, (wide(a, b) << (uint64_t)(c & 63)) & -(uint64_t)(c < 64))
VECTOR_HANDLER(shr_u64, 2, (wide(a, b) >> (uint64_t)(c & 63)) & -(uint64_t)(c < 64))
VECTOR_HANDLER(select_64, 2, wide(pick(e, a, c), pick(e, b, d)))
VECTOR_HANDLER(extend_s32, 2, wide(a, (uint32_t)(s32(a) >> 31)))
VECTOR_HANDLER(extend_u32, 2, wide(a, 0))
VECTOR_HANDLER(copy_64, 2, wide(a, b))

VECTOR_HANDLER(eq_32, 1, truth(a == b))
VECTOR_HANDLER(ne_32, 1, truth(a != b))
VECTOR_HANDLER(lt_s32, 1, truth(s32(a) < s32(b)))
VECTOR_HANDLER(le_s32, 1, truth(s32(a) <= s32(b)))
VECTOR_HANDLER(gt_s32, 1, truth(s32(a) > s32(b)))
VECTOR_HANDLER(ge_s32, 1, truth(s32(a) >= s32(b)))
VECTOR_HANDLER(lt_u32, 1, truth(a < b))
VECTOR_HANDLER(le_u32, 1, truth(a <= b))
VECTOR_HANDLER(gt_u32, 1, truth(a > b))
VECTOR_HANDLER(ge_u32, 1, truth(a >= b))
VECTOR_HANDLER(eq_64, 1, truth(((a ^ c) | (b ^ d)) == 0))
VECTOR_HANDLER(ne_64, 1, truth(((a ^ c) | (b ^ d)) != 0))
VECTOR_HANDLER(lt_s64, 1, truth(s64(a, b) < s64(c, d)))
VECTOR_HANDLER(ge_s64, 1, truth(s64(a, b) >= s64(c, d)))
VECTOR_HANDLER(eq_f32, 1, truth(f32(a) == f32(b)))
VECTOR_HANDLER(neu_f32, 1, truth(f32(a) != f32(b)))
VECTOR_HANDLER(lt_f32, 1, truth(f32(a) < f32(b)))
VECTOR_HANDLER(gt_f32, 1, truth(f32(a) > f32(b)))

VECTOR_HANDLER(add_f32, 1, bits(f32(a) + f32(b)))
VECTOR_HANDLER(sub_f32, 1, bits(f32(a) - f32(b)))
VECTOR_HANDLER(mul_f32, 1, bits(f32(a) * f32(b)))
VECTOR_HANDLER(div_f32, 1, bits(f32(a) / f32(b)))
VECTOR_HANDLER(rcp_f32, 1, bits(1 / f32(a)))
VECTOR_HANDLER(fma_f32, 1, fused(a, b, c))
/* With two inputs, `c` is `a` again. */
VECTOR_HANDLER(min_f32, 1, extreme(extreme(a, b, 0), c, 0))
VECTOR_HANDLER(max_f32, 1, extreme(extreme(a, b, UINT32_MAX), c, UINT32_MAX))
VECTOR_HANDLER(neg_f32, 1, a ^ 0x80000000)
VECTOR_HANDLER(abs_f32, 1, a & INT32_MAX)
VECTOR_HANDLER(ex2_f32, 1, power_of_two(a))
VECTOR_HANDLER(add_ftz, 1, sum_ftz(a, b))
VECTOR_HANDLER(sub_ftz, 1, flush(bits(flushed(a) - flushed(b))))
VECTOR_HANDLER(mul_ftz, 1, product_ftz(a, b))
VECTOR_HANDLER(fma_ftz, 1, fused_ftz(a, b, c))
VECTOR_HANDLER(max_ftz, 1, extreme(extreme(flush(a), flush(b), UINT32_MAX), flush(c), UINT32_MAX))
VECTOR_HANDLER(rcp_ftz, 1, flush(bits(1 / flushed(a))))
VECTOR_HANDLER(ex2_ftz, 1, flush(power_of_two(a)))
VECTOR_HANDLER(f32_from_s32, 1, sim_f32_bits((float)s32(a)))
VECTOR_HANDLER(f32_from_bf16, 1, bits(f32(a << 16)))
VECTOR_HANDLER(bf16_from_f32, 1, to_bf16(a))
VECTOR_HANDLER(bf16x2_from_f32, 1, to_bf16(a) << 16 | to_bf16(b))

VECTOR_HANDLER(add_pair, 2, wide(bits(f32(a) + f32(c)), bits(f32(b) + f32(d))))
VECTOR_HANDLER(sub_pair, 2, wide(bits(f32(a) - f32(c)), bits(f32(b) - f32(d))))
VECTOR_HANDLER(mul_pair, 2, wide(bits(f32(a) * f32(c)), bits(f32(b) * f32(d))))
VECTOR_HANDLER(fma_pair, 2, wide(fused(a, c, e), fused(b, d, f)))
VECTOR_HANDLER(add_pair_ftz, 2, wide(sum_ftz(a, c), sum_ftz(b, d)))
VECTOR_HANDLER(add_pair_down, 2, wide(sum_below(flush(a), flush(c)), sum_below(flush(b), flush(d))))
VECTOR_HANDLER(mul_pair_ftz, 2, wide(product_ftz(a, c), product_ftz(b, d)))
VECTOR_HANDLER(fma_pair_ftz, 2, wide(fused_ftz(a, c, e), fused_ftz(b, d, f)))
// clang-format on

SIM_VECTORIZED static void f16_from_f32(sim_warp *warp, const sim_instruction *op,
                                        sim_lanes lanes) {
  uint16_t halves[2][SIM_LANES] = {0};
  for (int i = 0; i < op->in_count; i++)
    sim_narrow_to_f16((const float *)warp->slots[op->in[op->in_count - 1 - i]], halves[i],
                      SIM_LANES);
  sim_vector result;
  for (int i = 0; i < SIM_LANES; i++) result[i] = halves[0][i] | (uint32_t)halves[1][i] << 16;
  sim_put(warp, op->out[0], result, lanes);
}

SIM_VECTORIZED static void f32_from_f16(sim_warp *warp, const sim_instruction *op,
                                        sim_lanes lanes) {
  uint16_t halves[SIM_LANES];
  float values[SIM_LANES];
  sim_vector result;
  for (int i = 0; i < SIM_LANES; i++) halves[i] = (uint16_t)warp->slots[op->in[0]][i];
  sim_widen(SIM_F16, halves, values, SIM_LANES);
  for (int i = 0; i < SIM_LANES; i++) result[i] = bits(values[i]);
  sim_put(warp, op->out[0], result, lanes);
}

SIM_VECTORIZED static void f16_from_fp8(sim_warp *warp, const sim_instruction *op,
                                        sim_lanes lanes) {
  uint16_t pairs[SIM_LANES];
  float values[2 * SIM_LANES];
  sim_vector result;
  for (int i = 0; i < SIM_LANES; i++) pairs[i] = (uint16_t)warp->slots[op->in[0]][i];
  sim_widen(op->type, pairs, values, 2 * SIM_LANES);
  sim_narrow_to_f16(values, (uint16_t *)result, 2 * SIM_LANES);
  sim_put(warp, op->out[0], result, lanes);
}

/* a * b + c in f32, rounded to odd and then to the half type. A bf16 product that f32 may not
 * hold exactly goes to the lane function. */
SIM_VECTORIZED static void fuse_halves(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                                       float in[3][2 * SIM_LANES]) {
  float sums[2 * SIM_LANES];
  uint16_t halves[2 * SIM_LANES];
  uint32_t inexact = 0;
  for (int i = 0; i < 2 * SIM_LANES; i++) {
    float product = in[0][i] * in[1][i];
    float sum = product + in[2][i];
    float part = sum - product;
    float error = (product - (sum - part)) + (in[2][i] - part);
    uint32_t lost = truth(error < 0) | truth(error > 0);
    sums[i] = f32((sim_f32_bits(sum) - (lost & (sim_f32_bits(sum) ^ sim_f32_bits(error)) >> 31)) |
                  (lost & 1));
    inexact |= truth(fabsf(product) > 0x1p126F) | truth(fabsf(in[2][i]) > 0x1p126F) |
               (truth(fabsf(product) < 0x1p-120F) & truth(in[0][i] != 0) & truth(in[1][i] != 0));
  }
  if (op->type == SIM_F16) {
    sim_narrow_to_f16(sums, halves, 2 * SIM_LANES);
  } else if (inexact) {
    sim_run_plain(warp, op, lanes);
    return;
  } else {
    for (int i = 0; i < 2 * SIM_LANES; i++) halves[i] = (uint16_t)to_bf16(sim_f32_bits(sums[i]));
  }
  for (int i = 0; !op->packed && i < SIM_LANES; i++) halves[2 * i + 1] = 0;
  sim_put(warp, op->out[0], (const uint32_t *)halves, lanes);
}

/* The operands go to places `0`, `second` and 2; place `constant` gets `value`. */
static void run_halves(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, int second,
                       int constant, float value) {
  float in[3][2 * SIM_LANES];
  for (int i = 0; i < 2 * SIM_LANES; i++) in[constant][i] = value;
  for (int i = 0; i < op->in_count; i++)
    sim_widen(op->type, warp->slots[op->in[i]], in[i == 1 ? second : i], 2 * SIM_LANES);
  fuse_halves(warp, op, lanes, in);
  warp->worker->extra_work += 4;
}

static void add_halves(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  run_halves(warp, op, lanes, 2, 1, 1);
}
static void multiply_halves(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  run_halves(warp, op, lanes, 1, 2, -0.0F);
}

/* Sorted by spelling. */
const sim_vector_form sim_vector_forms[] = {
    {"abs.f32", abs_f32},
    {"add.bf16x2", add_halves},
    {"add.f16", add_halves},
    {"add.f16x2", add_halves},
    {"add.f32", add_f32},
    {"add.f32x2", add_pair},
    {"add.ftz.f32", add_ftz},
    {"add.rm.ftz.f32x2", add_pair_down},
    {"add.rn.f32", add_f32},
    {"add.rn.f32x2", add_pair},
    {"add.rn.ftz.f32x2", add_pair_ftz},
    {"add.s32", add_32},
    {"add.s64", add_64},
    {"add.u32", add_32},
    {"add.u64", add_64},
    {"and.b32", and_32},
    {"and.b64", and_64},
    {"and.pred", and_32},
    {"cvt.f32.bf16", f32_from_bf16},
    {"cvt.f32.f16", f32_from_f16},
    {"cvt.rn.bf16.f32", bf16_from_f32},
    {"cvt.rn.bf16x2.f32", bf16x2_from_f32},
    {"cvt.rn.f16.f32", f16_from_f32},
    {"cvt.rn.f16x2.e4m3x2", f16_from_fp8},
    {"cvt.rn.f16x2.e5m2x2", f16_from_fp8},
    {"cvt.rn.f16x2.f32", f16_from_f32},
    {"cvt.rn.f32.s32", f32_from_s32},
    {"cvt.s64.s32", extend_s32},
    {"cvt.u16.u32", low_16},
    {"cvt.u32.u16", low_16},
    {"cvt.u32.u64", copy_32},
    {"cvt.u64.u32", extend_u32},
    {"cvta.to.global.u64", copy_64},
    {"div.full.f32", div_f32},
    {"div.rn.f32", div_f32},
    {"ex2.approx.f32", ex2_f32},
    {"ex2.approx.ftz.f32", ex2_ftz},
    {"fma.rn.bf16x2", multiply_halves},
    {"fma.rn.f16", multiply_halves},
    {"fma.rn.f16x2", multiply_halves},
    {"fma.rn.f32", fma_f32},
    {"fma.rn.f32x2", fma_pair},
    {"fma.rn.ftz.f32", fma_ftz},
    {"fma.rn.ftz.f32x2", fma_pair_ftz},
    {"mad.lo.s32", mad_32},
    {"mad.lo.u32", mad_32},
    {"mad.wide.s32", mad_wide_s32},
    {"mad.wide.u32", mad_wide_u32},
    {"max.f32", max_f32},
    {"max.ftz.f32", max_ftz},
    {"max.s32", max_s32},
    {"max.u32", max_u32},
    {"min.f32", min_f32},
    {"min.s32", min_s32},
    {"min.u32", min_u32},
    {"mul.bf16x2", multiply_halves},
    {"mul.f16", multiply_halves},
    {"mul.f16x2", multiply_halves},
    {"mul.f32", mul_f32},
    {"mul.f32x2", mul_pair},
    {"mul.ftz.f32", mul_ftz},
    {"mul.hi.s32", mul_hi_s32},
    {"mul.hi.u32", mul_hi_u32},
    {"mul.lo.s32", mul_32},
    {"mul.lo.s64", mul_64},
    {"mul.lo.u32", mul_32},
    {"mul.rn.bf16x2", multiply_halves},
    {"mul.rn.f16", multiply_halves},
    {"mul.rn.f16x2", multiply_halves},
    {"mul.rn.f32", mul_f32},
    {"mul.rn.f32x2", mul_pair},
    {"mul.rn.ftz.f32", mul_ftz},
    {"mul.rn.ftz.f32x2", mul_pair_ftz},
    {"mul.wide.s32", mul_wide_s32},
    {"mul.wide.u32", mul_wide_u32},
    {"neg.f32", neg_f32},
    {"neg.s32", neg_32},
    {"not.b32", not_32},
    {"not.pred", not_32},
    {"or.b32", or_32},
    {"or.b64", or_64},
    {"or.pred", or_32},
    {"rcp.approx.ftz.f32", rcp_ftz},
    {"rcp.rn.f32", rcp_f32},
    {"selp.b16", select_16},
    {"selp.b32", select_32},
    {"selp.b64", select_64},
    {"selp.f32", select_32},
    {"selp.s32", select_32},
    {"selp.u16", select_16},
    {"selp.u32", select_32},
    {"setp.eq.b32", eq_32},
    {"setp.eq.b64", eq_64},
    {"setp.eq.f32", eq_f32},
    {"setp.eq.s32", eq_32},
    {"setp.eq.s64", eq_64},
    {"setp.eq.u32", eq_32},
    {"setp.ge.s32", ge_s32},
    {"setp.ge.s64", ge_s64},
    {"setp.ge.u32", ge_u32},
    {"setp.gt.f32", gt_f32},
    {"setp.gt.s32", gt_s32},
    {"setp.gt.u32", gt_u32},
    {"setp.le.s32", le_s32},
    {"setp.le.u32", le_u32},
    {"setp.lt.f32", lt_f32},
    {"setp.lt.s32", lt_s32},
    {"setp.lt.s64", lt_s64},
    {"setp.lt.u32", lt_u32},
    {"setp.ne.b32", ne_32},
    {"setp.ne.b64", ne_64},
    {"setp.ne.s32", ne_32},
    {"setp.ne.s64", ne_64},
    {"setp.ne.u32", ne_32},
    {"setp.neu.f32", neu_f32},
    {"shl.b32", shl_32},
    {"shl.b64", shl_64},
    {"shr.b32", shr_u32},
    {"shr.s32", shr_s32},
    {"shr.u32", shr_u32},
    {"shr.u64", shr_u64},
    {"sub.f32", sub_f32},
    {"sub.f32x2", sub_pair},
    {"sub.ftz.f32", sub_ftz},
    {"sub.rn.f32", sub_f32},
    {"sub.rn.f32x2", sub_pair},
    {"sub.s32", sub_32},
    {"sub.s64", sub_64},
    {"sub.u32", sub_32},
    {"xor.b32", xor_32},
    {"xor.pred", xor_32},
};
const size_t sim_vector_form_count = SIM_COUNT(sim_vector_forms);

static int compare_spellings(const void *key, const void *form) {
  const sim_word *word = key;
  const char *spelling = ((const sim_vector_form *)form)->spelling;
  int order = strncmp(word->start, spelling, (size_t)word->length);
  return order ? order : -spelling[word->length];
}

sim_handler *sim_vector_handler(sim_word spelling) {
  const sim_vector_form *form =
      bsearch(&spelling, sim_vector_forms, sim_vector_form_count, sizeof *form, compare_spellings);
  return form ? form->run : NULL;
}
