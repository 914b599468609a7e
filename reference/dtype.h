/* Each dtype's number format, from which conversions and tolerances follow. Its size and name are
 * public, in hr_tensor.h. */
#ifndef REFERENCE_DTYPE_H
#define REFERENCE_DTYPE_H

#include <string.h>

#include "kernels/api/hr_tensor.h"

enum { DTYPE_COUNT = HR_E5M2 + 1 };

/* All zero for an integer type. */
typedef struct {
  int exponent_bits;
  int fraction_bits;
  bool saturates; /* it has no infinity, and its one NaN has every bit set */
  bool flushed;   /* kernels may flush its subnormals to zero */
} dtype_format;

/* In the header, so that a conversion of a known dtype compiles to constants. */
static inline dtype_format dtype_format_of(hr_dtype dtype) {
  static const dtype_format formats[DTYPE_COUNT] = {
      [HR_F16] = {.exponent_bits = 5, .fraction_bits = 10},
      [HR_BF16] = {.exponent_bits = 8, .fraction_bits = 7, .flushed = true},
      [HR_E4M3] = {.exponent_bits = 4, .fraction_bits = 3, .saturates = true},
      [HR_E5M2] = {.exponent_bits = 5, .fraction_bits = 2},
      [HR_F32] = {.exponent_bits = 8, .fraction_bits = 23, .flushed = true},
      [HR_F64] = {.exponent_bits = 11, .fraction_bits = 52, .flushed = true},
  };
  return formats[dtype];
}

static inline bool dtype_is_floating(hr_dtype dtype) {
  return dtype_format_of(dtype).exponent_bits > 0;
}

/* For an exponent from -1022 to 1023. */
static inline double dtype_power_of_two(int exponent) {
  const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The largest relative error of rounding a normal number. Integers are exact. */
static inline double dtype_rounding_unit(hr_dtype dtype) {
  if (!dtype_is_floating(dtype)) return 0;
  return dtype_power_of_two(-1 - dtype_format_of(dtype).fraction_bits);
}

/* The type whose rounding a tolerance allows for, given that of the inputs. Wide inputs are a
 * replay file's, which does not say how precisely its outputs were computed. */
static inline hr_dtype dtype_judged_as(hr_dtype inputs) {
  return inputs == HR_F32 || inputs == HR_F64 ? HR_BF16 : inputs;
}

/* The largest finite number of a floating type that has an infinity. */
static inline double dtype_largest(hr_dtype dtype) {
  if (!dtype_is_floating(dtype)) return 0;
  const int most_exponent = (1 << (dtype_format_of(dtype).exponent_bits - 1)) - 1;
  return dtype_power_of_two(most_exponent) * 2 * (1 - dtype_rounding_unit(dtype));
}

/* The largest absolute error of storing a number that is too small to be normal. */
static inline double dtype_underflow_unit(hr_dtype dtype) {
  if (!dtype_is_floating(dtype)) return 0;
  const dtype_format format = dtype_format_of(dtype);
  const double least_normal = dtype_power_of_two(2 - (1 << (format.exponent_bits - 1)));
  return format.flushed ? least_normal : least_normal * dtype_rounding_unit(dtype);
}

#endif
