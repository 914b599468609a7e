/* Values for tensors, as functions of the global index, so that sharding cannot change them. */
#ifndef HARNESS_CASES_SHARD_INITIALIZER_H
#define HARNESS_CASES_SHARD_INITIALIZER_H

#include "harness/base/random.h"
#include "harness/cases/shard/dimension.h"

typedef enum {
  INITIALIZE_NORMAL,   /* centre + spread * N(0, 1) */
  INITIALIZE_UNIFORM,  /* within `spread` of the centre */
  INITIALIZE_MAMBA_A,  /* -spread * (index + 1), the S4D-real start */
  INITIALIZE_MAMBA_DT, /* the bias whose softplus is log-uniform in [0.001, 0.1] */
  INITIALIZE_ALIBI,    /* 2^(-spread * (index + 1)); the usual spread is 8 / heads */
} initializer_kind;

typedef struct {
  initializer_kind kind;
  uint64_t seed;
  double centre, spread;
} initializer;

double initializer_value(const initializer *self, int64_t index);

/* A normal value is one of this many. Its choice among them depends on the seed and index alone. */
enum { INITIALIZER_NORMALS = 1 << 16 };

double initializer_normal(const initializer *self, int choice);

static inline int initializer_normal_choice(const initializer *self, int64_t index) {
  return (int)(random_bits(self->seed, (uint64_t)index) % INITIALIZER_NORMALS);
}

/* Fills one rank's part of one row of a [rows, columns] tensor, without making the rest. */
void initializer_fill(const initializer *self, const dimension *columns, shard part, int64_t row,
                      double *local);

#endif
