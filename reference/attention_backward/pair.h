/* A query, a key that it sees, and what the backward pass computes from the two. */
#ifndef REFERENCE_ATTENTION_BACKWARD_PAIR_H
#define REFERENCE_ATTENTION_BACKWARD_PAIR_H

#include "reference/attention_batch.h"

typedef struct {
  attention_range visible;
  int64_t position;
  double slope;
  double *q, *dout, *out;
  double lse;
  double delta; /* dot(dout, out) */

  /* For the tolerance. */
  double q_norm, dout_norm, out_norm;
  double delta_squares; /* of delta's terms */
} backward_query;

typedef struct {
  int64_t index;
  double *k, *v;
  double k_norm, v_norm; /* for the tolerance */
} backward_key;

typedef struct {
  double logit;  /* after the softcap, and before ALiBi */
  double bias;   /* what ALiBi takes off */
  double capped; /* the softcap's tanh, or 0 */
  double p, dp, ds;
} backward_pair;

#endif
