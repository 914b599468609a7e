/* The gated delta rule in float64, for one head of one sequence, a token at a time. */
#ifndef REFERENCE_DELTA_RECURRENCE_H
#define REFERENCE_DELTA_RECURRENCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t rows, columns; /* of the state: the widths of k and of v */
  double scale;
  bool qk_l2norm;

  double *state; /* starts as zeros */
  /* The token. `g` has a value for each row. */
  double *q, *k, *v, *g;
  double beta;

  /* What the token gave. `q` and `k` have then been normalized, and `q` scaled. */
  double *decay;
  double *recalled; /* k . the decayed state */
  double *update;   /* beta (v - recalled) */
  double *out;
  double *decayed_squares, *squares; /* of each row's norm, before and after the update */
} delta_head;

/* For a head that has its first four members. False: out of memory. */
bool delta_head_allocate(delta_head *self);
void delta_head_free(delta_head *self);

void delta_head_advance(delta_head *self);

double delta_dot(const double *a, const double *b, int64_t count);

#endif
