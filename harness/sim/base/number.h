/* PTX's data types, and conversions between their bits and the host's numbers. */
#ifndef HARNESS_SIM_BASE_NUMBER_H
#define HARNESS_SIM_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Compiles a function twice; the loader picks the AVX2 and FMA copy where the processor has them.
 */
#if defined(__clang__)
#define SIM_VECTORIZED
#else
#define SIM_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
#define SIM_INLINE static inline __attribute__((always_inline))
#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum __attribute__((packed)) {
  SIM_NO_TYPE,
  SIM_PRED,
  SIM_B8,
  SIM_B16,
  SIM_B32,
  SIM_B64,
  SIM_B128,
  SIM_U8,
  SIM_U16,
  SIM_U32,
  SIM_U64,
  SIM_U16X2,
  SIM_S8,
  SIM_S16,
  SIM_S32,
  SIM_S64,
  SIM_S16X2,
  SIM_F16,
  SIM_BF16,
  SIM_TF32,
  SIM_F32,
  SIM_F64,
  SIM_E4M3,
  SIM_E5M2,
  SIM_F16X2,
  SIM_BF16X2,
  SIM_E4M3X2,
  SIM_E5M2X2,
  SIM_F32X2,
  SIM_E2M1, /* these three have no infinity and no NaN */
  SIM_E2M3,
  SIM_E3M2,
  SIM_UE8M0, /* these two are scales, and have no sign */
  SIM_UE4M3,
  SIM_E2M1X2,
  SIM_E2M3X2, /* a byte each, as has the next */
  SIM_E3M2X2,
  SIM_UE8M0X2,
  SIM_TYPE_COUNT
} sim_type;

typedef enum __attribute__((packed)) {
  SIM_NEAREST_EVEN,
  SIM_TOWARD_ZERO,
  SIM_DOWN,
  SIM_UP,
  SIM_NEAREST_AWAY,
} sim_rounding;

typedef struct {
  const char *name;
  uint8_t bits;
  sim_type element; /* differs from the type itself when two are packed */
  uint8_t exponent_bits, fraction_bits;
} sim_type_info;

extern const sim_type_info sim_types[SIM_TYPE_COUNT];

sim_type sim_type_named(const char *name, size_t length);

static inline unsigned sim_bits(sim_type type) { return sim_types[type].bits; }
static inline unsigned sim_bytes(sim_type type) { return sim_types[type].bits / 8U; }
static inline bool sim_is_float(sim_type type) { return type >= SIM_F16; }
static inline bool sim_is_signed(sim_type type) { return type >= SIM_S8 && type <= SIM_S16X2; }
static inline bool sim_is_packed(sim_type type) { return sim_types[type].element != type; }

/* Of a format's normal numbers. */
static inline int sim_least_exponent(sim_type type) {
  return 2 - (1 << (sim_types[type].exponent_bits - 1));
}

static inline uint64_t sim_low_bits(unsigned count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline int64_t sim_sign_extend(uint64_t value, unsigned bits) {
  return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Drops what lies above the type, then extends by its signedness. */
static inline uint64_t sim_extend(sim_type type, uint64_t value) {
  return sim_is_signed(type) ? (uint64_t)sim_sign_extend(value, sim_bits(type))
                             : value & sim_low_bits(sim_bits(type));
}

static inline uint64_t sim_clamp(__int128 value, unsigned bits, bool is_signed) {
  __int128 highest = sim_low_bits(bits - is_signed);
  __int128 lowest = is_signed ? -highest - 1 : 0;
  return (uint64_t)(value > highest ? highest : value < lowest ? lowest : value);
}

static inline uint64_t sim_align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

SIM_INLINE float sim_f32(uint32_t bits) {
  return (union {
           uint32_t bits;
           float value;
         }){bits}
      .value;
}
SIM_INLINE uint32_t sim_f32_bits(float value) {
  return (union {
           float value;
           uint32_t bits;
         }){value}
      .bits;
}
SIM_INLINE double sim_f64(uint64_t bits) {
  return (union {
           uint64_t bits;
           double value;
         }){bits}
      .value;
}
SIM_INLINE uint64_t sim_f64_bits(double value) {
  return (union {
           double value;
           uint64_t bits;
         }){value}
      .bits;
}

/* Exact for every format. */
double sim_decode_float(sim_type type, uint64_t bits);
/* Rounds once. NaN becomes the format's canonical one, or without one its largest number. */
uint64_t sim_encode_float(sim_type type, double value, sim_rounding rounding);
double sim_largest_finite(sim_type type);
/* Turns a subnormal into a zero of its sign. */
uint64_t sim_flush_subnormal(sim_type type, uint64_t bits);
/* a + b, rounded to odd, so that rounding it again to a narrower format is still correct. */
double sim_sticky_sum(double a, double b, sim_rounding rounding);

/* For f64, which has no wider format to work in. The caller sets it back. */
void sim_set_host_rounding(sim_rounding rounding);

/* Whole arrays, for the matrix instructions. `count` is a multiple of 8. An element of
 * fewer than 8 bits lies in the low bits of a byte. */
void sim_widen(sim_type type, const void *packed, float *values, size_t count);
void sim_narrow_to_f16(const float *values, uint16_t *halves, size_t count);

#endif
