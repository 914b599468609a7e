/* Floating-point arithmetic in every format. Narrow formats are computed in double without error,
 * or rounded to odd, and then rounded once. Approximate instructions give the nearest value. */
#include <math.h>

#include "harness/sim/instructions/instructions.h"

enum {
  ADD,
  SUBTRACT,
  MULTIPLY,
  FUSED,
  DIVIDE,
  RECIPROCAL,
  ROOT,
  RECIPROCAL_ROOT,
  SINE,
  COSINE,
  LOGARITHM,
  EXPONENTIAL,
  TANH
};
enum { MINIMUM, MAXIMUM, PROPAGATES_NAN = 2, OF_MAGNITUDES = 4, XORS_SIGNS = 8 };
enum { ABSOLUTE, NEGATE };

static double value_of(const sim_instruction *op, uint64_t bits) {
  return sim_decode_float(op->type, op->flush ? sim_flush_subnormal(op->type, bits) : bits);
}

static uint64_t finish(const sim_instruction *op, double value) {
  if (op->saturate) value = value > 0 ? fmin(value, 1) : 0;
  if (op->relu && value <= 0) value = 0;
  uint64_t bits = sim_encode_float(op->type, value, op->rounding);
  return op->flush ? sim_flush_subnormal(op->type, bits) : bits;
}

static double evaluate(const sim_instruction *op, double a, double b, double c) {
  bool wide = op->type == SIM_F64;
  switch (op->variant) {
    case ADD: return wide ? a + b : sim_sticky_sum(a, b, op->rounding);
    case SUBTRACT: return wide ? a - b : sim_sticky_sum(a, -b, op->rounding);
    case MULTIPLY: return a * b;
    case FUSED: return wide ? fma(a, b, c) : sim_sticky_sum(a * b, c, op->rounding);
    case DIVIDE: return a / b;
    case RECIPROCAL: return 1 / a;
    case ROOT: return sqrt(a);
    case RECIPROCAL_ROOT: return 1 / sqrt(a);
    case SINE: return sin(a);
    case COSINE: return cos(a);
    case LOGARITHM: return log2(a);
    case EXPONENTIAL: return exp2(a);
    default: return tanh(a);
  }
}

SIM_LANE_FUNCTION(arithmetic) {
  return finish(op, evaluate(op, value_of(op, a), value_of(op, b), value_of(op, c)));
}

/* The last input is f32, and those before it are halves. */
SIM_LANE_FUNCTION(mixed_arithmetic) {
  return finish(op, evaluate(op, sim_decode_float(op->input_types[0], a),
                             sim_decode_float(op->input_types[1], b), value_of(op, c)));
}

SIM_LANE_FUNCTION(directed_f64) {
  volatile double in[] = {sim_f64(a), sim_f64(b), sim_f64(c)};
  sim_set_host_rounding(op->rounding);
  volatile double result = evaluate(op, in[0], in[1], in[2]);
  sim_set_host_rounding(SIM_NEAREST_EVEN);
  return sim_f64_bits(result);
}

/* It multiplies by a reciprocal, which is flushed to zero for the largest divisors. */
SIM_LANE_FUNCTION(approximate_quotient) {
  double divisor = value_of(op, b);
  return finish(op, fabs(divisor) > 0x1p126 ? value_of(op, a) * copysign(0, divisor)
                                            : value_of(op, a) / divisor);
}

static double extreme_of(const sim_instruction *op, double a, double b) {
  if (isnan(a) || isnan(b)) return op->variant & PROPAGATES_NAN ? NAN : isnan(a) ? b : a;
  bool a_is_less = a < b || (a == b && signbit(a));
  return a_is_less == ((op->variant & MAXIMUM) == 0) ? a : b;
}

SIM_LANE_FUNCTION(extreme) {
  double in[] = {value_of(op, a), value_of(op, b), value_of(op, c)};
  for (int i = 0; i < 3 && (op->variant & OF_MAGNITUDES); i++) in[i] = fabs(in[i]);
  double result = extreme_of(op, in[0], in[1]);
  if (op->input_types[2]) result = extreme_of(op, result, in[2]);
  bool negative = (op->variant & XORS_SIGNS) && ((a ^ b) >> (sim_bits(op->type) - 1) & 1);
  return finish(op, negative ? -result : result);
}

static uint64_t sign_bit(const sim_instruction *op) {
  return UINT64_C(1) << (sim_bits(op->type) - 1);
}

SIM_LANE_FUNCTION(change_sign) {
  if (op->flush) a = sim_flush_subnormal(op->type, a);
  return op->variant == NEGATE ? a ^ sign_bit(op) : a & ~sign_bit(op);
}

SIM_LANE_FUNCTION(copy_sign) { return (a & sign_bit(op)) | (b & ~sign_bit(op)); }

SIM_LANE_FUNCTION(classify) {
  double value = value_of(op, a);
  bool subnormal = sim_flush_subnormal(op->type, a) != a;
  bool holds[] = {
      isfinite(value), isinf(value), !isnan(value), isnan(value), isfinite(value) && !subnormal,
      subnormal};
  return holds[op->variant] ? UINT32_MAX : 0;
}

/* `half_target` and `bf16_target` are the first architectures with the instruction in those types.
 */
static sim_type take_float_type(sim_decoder *decoder, uint32_t allowed, int half_target,
                                int bf16_target) {
  sim_type type = sim_need_type(decoder, allowed);
  if (sim_types[type].element == SIM_F16) sim_require_target(decoder, half_target);
  if (sim_types[type].element == SIM_BF16) sim_require_target(decoder, bf16_target);
  if (type == SIM_F32X2) sim_require_target(decoder, 100);
  decoder->op->flush = sim_take(decoder, "ftz");
  return type;
}

static void decode_arithmetic(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  bool fused = op->variant == FUSED;
  sim_type type = take_float_type(decoder, SIM_FLOATS | SIM_HALVES | SIM_TYPE_BIT(SIM_F32X2), 53,
                                  fused ? 80 : 90);
  if (!sim_take_rounding(decoder) && fused)
    sim_malformed(decoder, "it needs a rounding, such as .rn");
  op->saturate = type != SIM_F64 && sim_take(decoder, "sat");
  op->relu = fused && sim_bits(sim_types[type].element) == 16 && sim_take(decoder, "relu");
  if (op->relu) sim_require_target(decoder, 80);
  if (type == SIM_F32 && op->variant != MULTIPLY && !op->flush &&
      (sim_has(decoder, "f16") || sim_has(decoder, "bf16"))) {
    sim_require_target(decoder, 100);
    const sim_type half = sim_need_type(decoder, SIM_TYPE_BIT(SIM_F16) | SIM_TYPE_BIT(SIM_BF16));
    op->type = type;
    sim_plain(decoder, mixed_arithmetic, type, fused ? 3 : 2,
              (sim_type[]){half, fused ? half : type, type});
    return;
  }
  sim_plain_uniform(decoder, type == SIM_F64 && op->rounding ? directed_f64 : arithmetic, type,
                    fused ? 3 : 2);
}

static void decode_quotient(sim_decoder *decoder) {
  enum { APPROXIMATE = 4 };
  sim_instruction *op = decoder->op;
  sim_type type = take_float_type(decoder, SIM_FLOATS, 0, 0);
  int mode = sim_need_one(decoder,
                          op->variant == DIVIDE ? "rn rz rm rp approx full" : "rn rz rm rp approx");
  op->rounding = mode < APPROXIMATE ? mode : SIM_NEAREST_EVEN;
  sim_lane_function *lane = type == SIM_F64 && op->rounding ? directed_f64 : arithmetic;
  sim_plain_uniform(decoder,
                    op->variant == DIVIDE && mode == APPROXIMATE ? approximate_quotient : lane,
                    type, op->variant == DIVIDE ? 2 : 1);
}

static void decode_approximation(sim_decoder *decoder) {
  int variant = decoder->op->variant;
  uint32_t allowed = variant == RECIPROCAL_ROOT
                         ? SIM_FLOATS
                         : SIM_TYPE_BIT(SIM_F32) | (variant >= EXPONENTIAL ? SIM_HALVES : 0);
  sim_need(decoder, "approx");
  sim_plain_uniform(decoder, arithmetic, take_float_type(decoder, allowed, 75, 90), 1);
}

static void decode_extreme(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_type type = take_float_type(decoder, SIM_FLOATS | SIM_HALVES, 80, 80);
  if (sim_take(decoder, "NaN")) op->variant |= PROPAGATES_NAN;
  if (sim_take(decoder, "abs")) op->variant |= OF_MAGNITUDES;
  if (sim_take(decoder, "xorsign")) op->variant |= XORS_SIGNS;
  if (op->variant & PROPAGATES_NAN) sim_require_target(decoder, 80);
  if (op->variant & XORS_SIGNS) sim_require_target(decoder, 86);
  sim_plain_uniform(decoder, extreme, type, 2);
  if (decoder->operand && type == SIM_F32) {
    sim_require_target(decoder, 100);
    sim_input(decoder, op->input_types[2] = type);
  }
}

static void decode_sign(sim_decoder *decoder) {
  sim_plain_uniform(decoder, change_sign, take_float_type(decoder, SIM_FLOATS | SIM_HALVES, 53, 80),
                    1);
}

static void decode_copy_sign(sim_decoder *decoder) {
  decoder->op->flow = SIM_FLOW_BITS;
  sim_plain_uniform(decoder, copy_sign, sim_need_type(decoder, SIM_FLOATS), 2);
}

static void decode_classify(sim_decoder *decoder) {
  decoder->op->variant =
      sim_need_one(decoder, "finite infinite number notanumber normal subnormal");
  decoder->op->type = sim_need_type(decoder, SIM_FLOATS);
  sim_plain(decoder, classify, SIM_PRED, 1, &decoder->op->type);
}

const sim_opcode sim_float_opcodes[] = {
    {"add", decode_arithmetic, ADD},                  /* a + b */
    {"sub", decode_arithmetic, SUBTRACT},             /* a - b */
    {"mul", decode_arithmetic, MULTIPLY},             /* a * b */
    {"fma", decode_arithmetic, FUSED},                /* a * b + c, rounded once */
    {"mad", decode_arithmetic, FUSED},                /* the same */
    {"min", decode_extreme, MINIMUM},                 /* the lesser; a number rather than NaN */
    {"max", decode_extreme, MAXIMUM},                 /* the greater, likewise */
    {"div", decode_quotient, DIVIDE},                 /* a / b */
    {"rcp", decode_quotient, RECIPROCAL},             /* 1 / a */
    {"sqrt", decode_quotient, ROOT},                  /* the square root */
    {"rsqrt", decode_approximation, RECIPROCAL_ROOT}, /* 1 / the square root */
    {"ex2", decode_approximation, EXPONENTIAL},       /* 2 to the power a */
    {"lg2", decode_approximation, LOGARITHM},         /* the logarithm to base 2 */
    {"sin", decode_approximation, SINE},              /* of radians */
    {"cos", decode_approximation, COSINE},            /* of radians */
    {"tanh", decode_approximation, TANH},             /* the hyperbolic tangent */
    {"abs", decode_sign, ABSOLUTE},                   /* |a| */
    {"neg", decode_sign, NEGATE},                     /* -a */
    {"copysign", decode_copy_sign, 0},                /* b with the sign of a */
    {"testp", decode_classify, 0},                    /* whether a is of a class */
    {0},
};
