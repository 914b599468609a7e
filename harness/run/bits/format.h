/* The floating-point formats that tensor cores read and write, as bit fields. */
#ifndef HARNESS_RUN_BITS_FORMAT_H
#define HARNESS_RUN_BITS_FORMAT_H

#include <stdbool.h>

typedef struct {
  const char *name; /* as in PTX */
  int bytes;
  int exponent_bits;
  int fraction_bits;
  int ignored_bits;  /* below the fraction; tf32 has 13 */
  bool has_infinity; /* if not, only the largest pattern of each sign is NaN */
} number_format;

extern const number_format format_f32, format_tf32, format_f16, format_bf16, format_e4m3,
    format_e5m2;

/* In any letter case; NULL for an unknown name. */
const number_format *format_find(const char *name);

#endif
