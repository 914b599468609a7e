/* Seeded dot products, of the kinds that recordings of values near 1 cannot check. */
#ifndef HARNESS_RUN_BITS_SEEDED_H
#define HARNESS_RUN_BITS_SEEDED_H

#include "harness/run/bits/dot.h"

typedef enum {
  SEEDED_ORDINARY,
  SEEDED_WIDE_EXPONENTS,
  SEEDED_CANCELLATION,
  SEEDED_SUBNORMAL_FACTORS,
  SEEDED_SUBNORMAL_SUMS,
  SEEDED_OVERFLOW,
  SEEDED_SIGNED_ZEROS,
  SEEDED_INFINITIES,
  SEEDED_NANS,
  SEEDED_IGNORED_BITS, /* only for a format that has any */
  SEEDED_KIND_COUNT,
} seeded_kind;

extern const char *const seeded_kind_names[SEEDED_KIND_COUNT];

/* It fills the instruction's whole depth, and is the same on every machine. */
dot_product seeded_dot(const tensor_instruction *instruction, seeded_kind kind, int row);

#endif
