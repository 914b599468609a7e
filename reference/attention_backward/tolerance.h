/* The error that a correct 16-bit kernel may make in one row of a gradient of attention. Each row
 * is a sum of terms x * y, where x is a number and y a row. docs/backward.md derives the bound. */
#ifndef REFERENCE_ATTENTION_BACKWARD_TOLERANCE_H
#define REFERENCE_ATTENTION_BACKWARD_TOLERANCE_H

#include "reference/attention_backward/gradients.h"
#include "reference/attention_backward/pair.h"

enum { GRADIENT_SUM_ROWS = 4 };

/* A row of a gradient, and the sums over its terms so far. */
typedef struct {
  int width;
  double *values;
  double *shift;       /* what it gains if every delta is off by its allowance, with one sign */
  double *before_head; /* `values` when the current query head began */
  double *before_rank; /* and the current rank */
  int64_t terms;
  double spread;        /* sum |x| |y| */
  double noise;         /* sum noise |y| */
  double noise_squares; /* sum (noise^2 + wobble^2) |y|^2 */
  double bias;          /* sum bias |y| */
  int parts;            /* the heads' and ranks' shares of it, each of which a kernel may round */
  double part_squares;  /* of their norms */
  double peak;          /* the largest norm that `values` has had */
  bool unanswerable;    /* something overflows, or float32 cannot settle a logit */
} gradient_sum;

/* `storage` is GRADIENT_SUM_ROWS zeroed rows. */
gradient_sum gradient_sum_start(double *storage, int width);
double gradient_norm(const double *row, int width);
/* sum += x * y */
void gradient_add(double *sum, double x, const double *y, int width);

/* Each follows the addition of a term to `values`: scale * ds * y, p * dout, or the sink's. */
void tolerance_add_ds(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                      const backward_key *j, const backward_pair *pair, const double *y,
                      double y_norm);
void tolerance_add_p(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                     const backward_key *j, const backward_pair *pair);
void tolerance_add_sink(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                        double sink, double p);
/* For dk and dv: follows the last term of a query head. */
void tolerance_end_head(gradient_sum *self, const backward_batch *batch, int32_t head);

/* `dtype` is the row's own. */
double tolerance_of(const gradient_sum *self, hr_dtype dtype);
/* What any row's tolerance is at least, given only its norm and how many terms it has. */
double tolerance_least(hr_dtype dtype, int width, double terms, double norm);

#endif
