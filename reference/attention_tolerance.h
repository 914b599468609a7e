/* The error that a correct 16-bit kernel may make in one row of attention. docs/checking.md derives
 * the terms. */
#ifndef REFERENCE_ATTENTION_TOLERANCE_H
#define REFERENCE_ATTENTION_TOLERANCE_H

#include "kernels/api/hr_tensor.h"

/* On average, a tensor core cuts this share of a running sum off each product that it adds. */
#define ATTENTION_CUT 0x1p-25

/* Without a limit, zeros would pass a long enough sum. A kernel stays within it by splitting. */
#define ATTENTION_MOST_TRUNCATION 0.125

/* With more error than this in float32's logits, nearly any output would pass. */
#define ATTENTION_MOST_LOGIT_ERROR 0.5

/* Sums over the keys that a row sees. A key's weight w is exp(logit - top), where `top` is the
 * largest logit or the sink. Set `dtype` and `packed`, and start the rest from zero. */
typedef struct {
  hr_dtype dtype;
  bool packed; /* the cache is unpacked to `dtype` before the products */
  double keys;
  double largest_k;     /* max |k| */
  double largest_logit; /* in magnitude, before ALiBi */
  double weight;        /* sum w */
  double moment;        /* sum w j, for the jth of these keys */
  double spread;        /* sum w |v| */
  double squares;       /* sum (w |v|)^2 */
  double underflow;     /* sum min(w, eta) |v| */
  double absorbed;      /* sum min(w, 2^-25) */
  double unpacking;     /* sum w scale^2 packed_rounded_squares(q, k), which the caller adds */
} attention_sums;

/* Adds the row's next `count` keys. */
void attention_sums_add(attention_sums *self, const double *weights, const double *v_norms,
                        int count);

typedef struct {
  int head_dim, v_dim;
  double scaled_q_norm; /* scale |q| */
  double out_norm;
  double total_weight; /* the sink's included */
} attention_row_norms;

typedef struct {
  double out; /* on the L2 norm of the error */
  double lse;
} attention_tolerance;

attention_tolerance attention_tolerance_of(const attention_sums *sums,
                                           const attention_row_norms *row);

/* What any row's tolerance is at least, given only its output's norm and how many keys it sees. */
attention_tolerance attention_least_tolerance(hr_dtype dtype, int v_dim, double keys,
                                              double out_norm);

#endif
