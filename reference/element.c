#include "reference/element.h"

#include <math.h>
#include <string.h>

/* The magnitude that too large a value becomes: infinity, or else the largest number. */
static inline unsigned overflow_of(dtype_format format) {
  const unsigned all_ones = (1U << (format.exponent_bits + format.fraction_bits)) - 1;
  return format.saturates ? all_ones - 1 : all_ones >> format.fraction_bits << format.fraction_bits;
}

static inline double widen(hr_dtype dtype, unsigned bits) {
  const dtype_format format = dtype_format_of(dtype);
  const unsigned overflow = overflow_of(format);
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const unsigned sign = 1U << (format.exponent_bits + format.fraction_bits);
  const unsigned one = 1U << format.fraction_bits;
  const unsigned magnitude = bits & (sign - 1);
  const int exponent = (int)(magnitude >> format.fraction_bits);
  double value = exponent ? (one + magnitude % one) * dtype_power_of_two(exponent - bias) / one
                          : magnitude * dtype_power_of_two(1 - bias) / one;
  if (magnitude > overflow) value = NAN;
  if (magnitude == overflow && !format.saturates) value = INFINITY;
  return value * (1 - 2 * (int)(bits / sign));
}

static inline unsigned narrow(hr_dtype dtype, double value) {
  const dtype_format format = dtype_format_of(dtype);
  const unsigned overflow = overflow_of(format);
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const unsigned sign = 1U << (format.exponent_bits + format.fraction_bits);
  if (isnan(value)) return sign - 1;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const unsigned signed_zero = (unsigned)(bits >> 63) * sign;
  int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
  if (exponent > bias + 1) return signed_zero | overflow;
  if (exponent < 1 - bias) exponent = 1 - bias;
  /* Adding 2^52 rounds to an integer, and a carry out of the fraction raises the exponent. */
  const double steps =
      fabs(value) * dtype_power_of_two(format.fraction_bits - exponent) + 0x1p52 - 0x1p52;
  const unsigned magnitude =
      ((unsigned)(exponent + bias - 1) << format.fraction_bits) + (unsigned)steps;
  return signed_zero | (magnitude < overflow ? magnitude : overflow);
}

double element_load(hr_dtype dtype, const void *element) {
  switch (dtype) {
    case HR_F16: return widen(HR_F16, *(const uint16_t *)element);
    case HR_BF16: return widen(HR_BF16, *(const uint16_t *)element);
    case HR_E4M3: return widen(HR_E4M3, *(const uint8_t *)element);
    case HR_E5M2: return widen(HR_E5M2, *(const uint8_t *)element);
    case HR_F32: return *(const float *)element;
    case HR_F64: return *(const double *)element;
    case HR_I32: return *(const int32_t *)element;
    case HR_I64: return (double)*(const int64_t *)element;
    case HR_U8: return *(const uint8_t *)element;
  }
  return NAN;
}

void element_store(hr_dtype dtype, void *element, double value) {
  switch (dtype) {
    case HR_F16: *(uint16_t *)element = (uint16_t)narrow(HR_F16, value); break;
    case HR_BF16: *(uint16_t *)element = (uint16_t)narrow(HR_BF16, value); break;
    case HR_E4M3: *(uint8_t *)element = (uint8_t)narrow(HR_E4M3, value); break;
    case HR_E5M2: *(uint8_t *)element = (uint8_t)narrow(HR_E5M2, value); break;
    case HR_F32: *(float *)element = (float)value; break;
    case HR_F64: *(double *)element = value; break;
    case HR_I32: *(int32_t *)element = (int32_t)value; break;
    case HR_I64: *(int64_t *)element = (int64_t)value; break;
    case HR_U8: *(uint8_t *)element = (uint8_t)value; break;
  }
}

static inline float float_of(uint32_t bits) {
  const union {
    uint32_t bits;
    float value;
  } same = {bits};
  return same.value;
}

/* The same as widen, in a form that vectorizes. Shifted, an f16's bits are those of an f32 but for
 * the exponent's bias. */
static inline float widen_f16(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7FFF;
  const uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const float normal = float_of((magnitude << 13) + (rebias << 23));
  const float value = magnitude < 0x400 ? (float)(int32_t)magnitude * 0x1p-24F : normal;
  return bits >> 15 ? -value : value;
}

ELEMENT_VECTORIZED void element_load_many(hr_dtype dtype, const void *elements, int64_t count,
                                          double *values) {
  const uint16_t *halves = elements;
  if (dtype == HR_F16) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) values[i] = widen_f16(halves[i]);
  } else if (dtype == HR_BF16) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) values[i] = float_of((uint32_t)halves[i] << 16);
  } else if (dtype == HR_F32) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) values[i] = ((const float *)elements)[i];
  } else {
    for (int64_t i = 0; i < count; i++)
      values[i] = element_load(dtype, (const char *)elements + i * hr_dtype_bytes(dtype));
  }
}

void element_load_row(const hr_tensor *tensor, int64_t offset, double *row) {
  const int inner = tensor->rank - 1;
  if (tensor->stride[inner] == 1) {
    element_load_many(tensor->dtype, element_at(tensor, offset), tensor->shape[inner], row);
    return;
  }
  for (int64_t i = 0; i < tensor->shape[inner]; i++) {
    row[i] = element_get(tensor, offset + i * tensor->stride[inner]);
  }
}
