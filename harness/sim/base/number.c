#include "harness/sim/base/number.h"

#include <fenv.h>
#include <immintrin.h>
#include <math.h>

const sim_type_info sim_types[SIM_TYPE_COUNT] = {
    [SIM_NO_TYPE] = {"", 32, SIM_NO_TYPE, 0, 0},
    [SIM_PRED] = {"pred", 32, SIM_PRED, 0, 0}, /* held as all ones or zero */
    [SIM_B8] = {"b8", 8, SIM_B8, 0, 0},
    [SIM_B16] = {"b16", 16, SIM_B16, 0, 0},
    [SIM_B32] = {"b32", 32, SIM_B32, 0, 0},
    [SIM_B64] = {"b64", 64, SIM_B64, 0, 0},
    [SIM_B128] = {"b128", 128, SIM_B128, 0, 0},
    [SIM_U8] = {"u8", 8, SIM_U8, 0, 0},
    [SIM_U16] = {"u16", 16, SIM_U16, 0, 0},
    [SIM_U32] = {"u32", 32, SIM_U32, 0, 0},
    [SIM_U64] = {"u64", 64, SIM_U64, 0, 0},
    [SIM_U16X2] = {"u16x2", 32, SIM_U16, 0, 0},
    [SIM_S8] = {"s8", 8, SIM_S8, 0, 0},
    [SIM_S16] = {"s16", 16, SIM_S16, 0, 0},
    [SIM_S32] = {"s32", 32, SIM_S32, 0, 0},
    [SIM_S64] = {"s64", 64, SIM_S64, 0, 0},
    [SIM_S16X2] = {"s16x2", 32, SIM_S16, 0, 0},
    [SIM_F16] = {"f16", 16, SIM_F16, 5, 10},
    [SIM_BF16] = {"bf16", 16, SIM_BF16, 8, 7},
    [SIM_TF32] = {"tf32", 32, SIM_TF32, 8, 10},
    [SIM_F32] = {"f32", 32, SIM_F32, 8, 23},
    [SIM_F64] = {"f64", 64, SIM_F64, 11, 52},
    [SIM_E4M3] = {"e4m3", 8, SIM_E4M3, 4, 3},
    [SIM_E5M2] = {"e5m2", 8, SIM_E5M2, 5, 2},
    [SIM_F16X2] = {"f16x2", 32, SIM_F16, 0, 0},
    [SIM_BF16X2] = {"bf16x2", 32, SIM_BF16, 0, 0},
    [SIM_E4M3X2] = {"e4m3x2", 16, SIM_E4M3, 0, 0},
    [SIM_E5M2X2] = {"e5m2x2", 16, SIM_E5M2, 0, 0},
    [SIM_F32X2] = {"f32x2", 64, SIM_F32, 0, 0},
    [SIM_E2M1] = {"e2m1", 4, SIM_E2M1, 2, 1},
    [SIM_E2M3] = {"e2m3", 6, SIM_E2M3, 2, 3},
    [SIM_E3M2] = {"e3m2", 6, SIM_E3M2, 3, 2},
    [SIM_UE8M0] = {"ue8m0", 8, SIM_UE8M0, 8, 0},
    [SIM_UE4M3] = {"ue4m3", 8, SIM_UE4M3, 4, 3},
    [SIM_E2M1X2] = {"e2m1x2", 8, SIM_E2M1, 0, 0},
    [SIM_E2M3X2] = {"e2m3x2", 16, SIM_E2M3, 0, 0},
    [SIM_E3M2X2] = {"e3m2x2", 16, SIM_E3M2, 0, 0},
    [SIM_UE8M0X2] = {"ue8m0x2", 16, SIM_UE8M0, 0, 0},
};

enum { TF32_UNUSED_BITS = 13, F64_BIAS = 1023, F64_FRACTION_BITS = 52 };
enum { UE8M0_BIAS = 127, UE8M0_NAN = 0xff };

sim_type sim_type_named(const char *name, size_t length) {
  for (int type = SIM_PRED; length && type < SIM_TYPE_COUNT; type++) {
    const char *known = sim_types[type].name;
    if (known[0] == name[0] && strncmp(known, name, length) == 0 && !known[length]) return type;
  }
  return SIM_NO_TYPE;
}

static double power_of_two(int exponent) {
  return sim_f64((uint64_t)(exponent + F64_BIAS) << F64_FRACTION_BITS);
}

static int bias_of(const sim_type_info *format) { return (1 << (format->exponent_bits - 1)) - 1; }

static bool is_always_finite(sim_type type) { return sim_bits(type) < 8; }

static double decode_narrow(sim_type type, uint64_t bits) {
  const sim_type_info *format = &sim_types[type];
  uint64_t top = sim_low_bits(format->exponent_bits);
  uint64_t fraction = bits & sim_low_bits(format->fraction_bits);
  uint64_t exponent = (bits >> format->fraction_bits) & top;
  double sign = (bits >> (format->bits - 1)) & 1 ? -1 : 1;
  if (exponent == top && !is_always_finite(type)) {
    /* e4m3 has no infinity, and only its largest pattern is NaN. */
    if (type != SIM_E4M3) return fraction ? NAN : sign * INFINITY;
    if (fraction == sim_low_bits(format->fraction_bits)) return NAN;
  }
  if (exponent) fraction |= UINT64_C(1) << format->fraction_bits;
  int scale = (exponent ? (int)exponent : 1) - bias_of(format) - format->fraction_bits;
  return sign * (double)fraction * power_of_two(scale);
}

double sim_decode_float(sim_type type, uint64_t bits) {
  switch (type) {
    case SIM_F64: return sim_f64(bits);
    case SIM_F32: return sim_f32((uint32_t)bits);
    case SIM_TF32: return sim_f32((uint32_t)bits >> TF32_UNUSED_BITS << TF32_UNUSED_BITS);
    case SIM_BF16: return sim_f32((uint32_t)bits << 16);
    case SIM_UE8M0:
      return (uint8_t)bits == UE8M0_NAN ? NAN : power_of_two((uint8_t)bits - UE8M0_BIAS);
    case SIM_UE4M3: return fabs(decode_narrow(SIM_E4M3, bits));
    default: return decode_narrow(type, bits);
  }
}

static uint64_t largest_pattern(sim_type type) {
  const sim_type_info *format = &sim_types[type];
  if (type == SIM_E4M3) return 0x7e;
  if (is_always_finite(type)) return sim_low_bits(format->bits - 1U);
  return (sim_low_bits(format->exponent_bits) << format->fraction_bits) - 1;
}

double sim_largest_finite(sim_type type) {
  return sim_decode_float(type, largest_pattern(type) << (type == SIM_TF32 ? TF32_UNUSED_BITS : 0));
}

/* What to add below the last kept bit so that truncating then rounds as asked. */
static uint64_t rounding_increment(sim_rounding rounding, bool negative, uint64_t significand,
                                   int dropped) {
  uint64_t half = UINT64_C(1) << (dropped - 1);
  switch (rounding) {
    case SIM_NEAREST_EVEN: return half - 1 + ((significand >> dropped) & 1);
    case SIM_NEAREST_AWAY: return half;
    case SIM_DOWN: return negative ? 2 * half - 1 : 0;
    case SIM_UP: return negative ? 0 : 2 * half - 1;
    default: return 0;
  }
}

static uint64_t encode_magnitude(sim_type type, double value, sim_rounding rounding) {
  const sim_type_info *format = &sim_types[type];
  uint64_t largest = largest_pattern(type);
  if (isinf(value)) return largest + 1;
  if (value == 0) return 0;
  uint64_t bits = sim_f64_bits(fabs(value));
  uint64_t significand = (bits & sim_low_bits(F64_FRACTION_BITS)) | UINT64_C(1)
                                                                        << F64_FRACTION_BITS;
  int exponent = (int)(bits >> F64_FRACTION_BITS) - F64_BIAS + bias_of(format);
  int dropped = F64_FRACTION_BITS - format->fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 60) dropped = 60;
  uint64_t increment = rounding_increment(rounding, value < 0, significand, dropped);
  uint64_t pattern = ((significand + increment) >> dropped) +
                     ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << format->fraction_bits);
  if (pattern <= largest) return pattern;
  return increment ? largest + 1 : largest;
}

/* It has no zero, so everything below its least number becomes that. */
static uint64_t encode_power_of_two(double magnitude, sim_rounding rounding) {
  if (!isfinite(magnitude)) return UE8M0_NAN;
  if (magnitude <= power_of_two(-UE8M0_BIAS)) return 0;
  const int below = ilogb(magnitude);
  const int code = below + UE8M0_BIAS + (rounding == SIM_UP && magnitude > power_of_two(below));
  return code < UE8M0_NAN ? (uint64_t)code : UE8M0_NAN;
}

uint64_t sim_encode_float(sim_type type, double value, sim_rounding rounding) {
  const sim_type_info *format = &sim_types[type];
  if (type == SIM_F64) return sim_f64_bits(value);
  if (type == SIM_UE8M0) return encode_power_of_two(fabs(value), rounding);
  unsigned magnitude_bits = format->exponent_bits + format->fraction_bits;
  uint64_t bits = sim_low_bits(magnitude_bits);
  if (!isnan(value)) {
    if (type == SIM_F32 && rounding == SIM_NEAREST_EVEN) return sim_f32_bits((float)value);
    bits = encode_magnitude(type, value, rounding) | (sim_f64_bits(value) >> 63) << magnitude_bits;
  }
  return type == SIM_TF32 ? bits << TF32_UNUSED_BITS : bits;
}

uint64_t sim_flush_subnormal(sim_type type, uint64_t bits) {
  const sim_type_info *format = &sim_types[type];
  bool subnormal = ((bits >> format->fraction_bits) & sim_low_bits(format->exponent_bits)) == 0;
  return subnormal ? bits & ~sim_low_bits(format->fraction_bits) : bits;
}

double sim_sticky_sum(double a, double b, sim_rounding rounding) {
  double sum = a + b;
  if (sum == 0 && rounding == SIM_DOWN) return -(-a - b); /* x - x is -0 when rounding down */
  if (!isfinite(sum)) return sum;
  double b_part = sum - a;
  double error = (a - (sum - b_part)) + (b - b_part);
  uint64_t bits = sim_f64_bits(sum);
  if (error == 0 || (bits & 1)) return sum;
  return sim_f64((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

void sim_set_host_rounding(sim_rounding rounding) {
  static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  fesetround(modes[rounding]);
}

static bool has_f16c(void) { return __builtin_cpu_supports("avx2"); /* which implies F16C */ }

__attribute__((target("avx2,f16c"))) static void widen_f16c(const uint16_t *halves, float *values,
                                                            size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    _mm256_storeu_ps(values + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves + i))));
  }
}

__attribute__((target("avx2,f16c"))) static void narrow_f16c(const float *values, uint16_t *halves,
                                                             size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    __m256 group = _mm256_loadu_ps(values + i);
    __m256 nan = _mm256_cmp_ps(group, group, _CMP_UNORD_Q);
    group = _mm256_blendv_ps(group, _mm256_set1_ps(sim_f32(INT32_MAX)), nan);
    _mm_storeu_si128((__m128i *)(halves + i), _mm256_cvtps_ph(group, _MM_FROUND_TO_NEAREST_INT));
  }
}

/* Moves the bits into an f32's fields; scaling then corrects the bias, subnormals included. */
SIM_INLINE float widen_fp8(uint8_t byte, bool e4m3) {
  uint32_t magnitude = byte & 0x7fU;
  int fraction_bits = e4m3 ? 3 : 2;
  float smallest = e4m3 ? 0x1p-9F : 0x1p-16F;
  uint32_t normal = (magnitude << (23 - fraction_bits)) + ((e4m3 ? 120U : 112U) << 23);
  uint32_t bits =
      magnitude >> fraction_bits ? normal : sim_f32_bits((float)(int)magnitude * smallest);
  if (magnitude >= (e4m3 ? 0x7fU : 0x7cU)) bits = magnitude == 0x7c ? 0x7f800000 : INT32_MAX;
  return sim_f32(bits | (uint32_t)(byte >> 7) << 31);
}

SIM_VECTORIZED static void widen_by_shifts(sim_type type, const void *packed,
                                           float *restrict values, size_t count) {
  const uint8_t *bytes = packed;
  const uint16_t *halves = packed;
  const uint32_t *words = packed;
  if (type == SIM_BF16) {
    for (size_t i = 0; i < count; i++) values[i] = sim_f32((uint32_t)halves[i] << 16);
  } else if (type == SIM_E4M3) {
    for (size_t i = 0; i < count; i++) values[i] = widen_fp8(bytes[i], true);
  } else if (type == SIM_E5M2) {
    for (size_t i = 0; i < count; i++) values[i] = widen_fp8(bytes[i], false);
  } else {
    uint32_t kept = type == SIM_TF32 ? UINT32_MAX << TF32_UNUSED_BITS : UINT32_MAX;
    for (size_t i = 0; i < count; i++) values[i] = sim_f32(words[i] & kept);
  }
}

void sim_widen(sim_type type, const void *packed, float *values, size_t count) {
  const uint16_t *halves = packed;
  if (type >= SIM_E2M1) {
    for (size_t i = 0; i < count; i++)
      values[i] = (float)sim_decode_float(type, ((const uint8_t *)packed)[i]);
  } else if (type != SIM_F16) {
    widen_by_shifts(type, packed, values, count);
  } else if (has_f16c()) {
    widen_f16c(halves, values, count);
  } else {
    for (size_t i = 0; i < count; i++) values[i] = (float)decode_narrow(SIM_F16, halves[i]);
  }
}

void sim_narrow_to_f16(const float *values, uint16_t *halves, size_t count) {
  if (has_f16c()) {
    narrow_f16c(values, halves, count);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    halves[i] = (uint16_t)sim_encode_float(SIM_F16, values[i], SIM_NEAREST_EVEN);
  }
}
