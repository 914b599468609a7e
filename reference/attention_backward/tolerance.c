#include "reference/attention_backward/tolerance.h"

#include <math.h>

#include "reference/attention_tolerance.h"
#include "reference/element.h"

/* A rounding error's deviation is about 0.42 of its bound, so this is seven deviations. */
static const double MARGIN = 3;
/* float32's error in a dot product, for each unit of its factors' norms. */
static const double FLOAT_ERROR = 0x1p-22;
/* The relative error of the instruction tanh.approx. */
static const double TANH_ERROR = 0x1p-11;

enum { PEAK_INTERVAL = 64 };

/* How far a kernel's x may be off. */
typedef struct {
  double x;
  double noise;  /* independently in each term, or by one share of them all */
  double wobble; /* through delta */
  double bias;   /* in any way at all */
} term;

gradient_sum gradient_sum_start(double *storage, int width) {
  const size_t row = (size_t)width;
  return (gradient_sum){.width = width,
                        .values = storage,
                        .shift = storage + row,
                        .before_head = storage + 2 * row,
                        .before_rank = storage + 3 * row};
}

ELEMENT_VECTORIZED double gradient_norm(const double *row, int width) {
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (int c = 0; c < width; c++) squares += row[c] * row[c];
  return sqrt(squares);
}

ELEMENT_VECTORIZED void gradient_add(double *sum, double x, const double *y, int width) {
#pragma omp simd
  for (int c = 0; c < width; c++) sum[c] += x * y[c];
}

static void add_term(gradient_sum *self, term added, double y_norm) {
  self->spread += fabs(added.x) * y_norm;
  self->noise += added.noise * y_norm;
  self->noise_squares +=
      (added.noise * added.noise + added.wobble * added.wobble) * y_norm * y_norm;
  self->bias += added.bias * y_norm;
  if (++self->terms % PEAK_INTERVAL == 0)
    self->peak = fmax(self->peak, gradient_norm(self->values, self->width));
}

/* An x that is rounded to 16 bits, where it vanishes below `eta`. */
static term rounded(double x, hr_dtype dtype, double eta) {
  const double size = fabs(x);
  return (term){.x = x,
                .noise = MARGIN * (dtype_rounding_unit(dtype) * size + (size < eta ? 0 : eta)),
                .bias = size < eta ? size : 0};
}

/* The relative error of a weight. A kernel's own forward pass would also have put some in lse. */
static double tanh_error(const attention_batch *batch, double logit, double lse) {
  const double softcap = batch->options.softcap;
  return softcap != 0 ? TANH_ERROR * (fabs(logit) + fmin(fabs(lse), softcap)) : 0;
}

/* An exponential that float32 may flush to zero takes its term with it, however large dp is. */
static bool may_vanish(double p) { return p < 2 * dtype_underflow_unit(HR_F32); }

/* Adds what an error in the pair's logit does to a term that is proportional to p. */
static void add_logit_error(gradient_sum *self, term *of_p, const attention_batch *batch,
                            const backward_query *i, const backward_key *j,
                            const backward_pair *pair) {
  const double scale = fabsf(batch->options.scale);
  const double eps =
      FLOAT_ERROR * (1 + scale * i->q_norm * j->k_norm + fabs(pair->bias) + fabs(i->lse));
  const double drift = ATTENTION_CUT * batch->head_dim * fabs(pair->logit);
  self->unanswerable |= !(eps <= ATTENTION_MOST_LOGIT_ERROR);
  of_p->bias += (eps + drift + 2 * may_vanish(pair->p)) * fabs(of_p->x);
  of_p->noise += tanh_error(batch, pair->logit, i->lse) * fabs(of_p->x);
}

/* float32's error in dot(dout, row). */
static double dot_error(const backward_batch *batch, const backward_query *i, double dot,
                        double row_norm) {
  return FLOAT_ERROR * i->dout_norm * row_norm + ATTENTION_CUT * batch->forward.v_dim * fabs(dot);
}

/* How far delta moves between two correct roundings of `out`. A forward pass also rounds each
 * weight, and `weight_squares` is what that adds. */
static double delta_allowance(const backward_batch *batch, const backward_query *i,
                              double weight_squares) {
  const double rate =
      MARGIN * dtype_rounding_unit(batch->dtype) + tanh_error(&batch->forward, 0, i->lse);
  return rate * sqrt(i->delta_squares + weight_squares) +
         MARGIN * dtype_underflow_unit(batch->dtype) * i->dout_norm;
}

void tolerance_add_ds(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                      const backward_key *j, const backward_pair *pair, const double *y,
                      double y_norm) {
  const double scale = fabsf(batch->forward.options.scale);
  const double either_scale = scale > 1 ? scale : 1; /* ds is rounded before or after scaling */
  const double capped = pair->capped * pair->capped;
  const double weight = scale * pair->p * (1 - capped);
  term ds =
      rounded(scale * pair->ds, batch->dtype, either_scale * dtype_underflow_unit(batch->dtype));
  add_logit_error(self, &ds, &batch->forward, i, j, pair);
  /* Equal logits give the softcap's derivative equal errors, so those shift the row too. */
  const double factor_error =
      batch->forward.options.softcap ? 2 * (TANH_ERROR * capped + FLOAT_ERROR) : 0;
  const double through_factor = factor_error * scale * pair->p * (pair->dp - i->delta);
  ds.noise += fabs(through_factor);
  ds.bias += weight * (dot_error(batch, i, pair->dp, j->v_norm) +
                       dot_error(batch, i, i->delta, i->out_norm));
  ds.wobble = weight * delta_allowance(batch, i, pair->p * pair->dp * pair->dp);
  gradient_add(self->shift, ds.wobble + through_factor, y, self->width);
  self->unanswerable |= !(either_scale * fabs(pair->ds) < dtype_largest(batch->dtype));
  add_term(self, ds, y_norm);
}

void tolerance_add_p(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                     const backward_key *j, const backward_pair *pair) {
  term p = rounded(pair->p, batch->dtype, dtype_underflow_unit(batch->dtype));
  add_logit_error(self, &p, &batch->forward, i, j, pair);
  self->unanswerable |= !(pair->p < dtype_largest(batch->dtype));
  add_term(self, p, i->dout_norm);
}

void tolerance_add_sink(gradient_sum *self, const backward_batch *batch, const backward_query *i,
                        double sink, double p) {
  term added = rounded(p * i->delta, batch->dtype, dtype_underflow_unit(HR_F32));
  added.bias += FLOAT_ERROR * (1 + fabs(sink) + fabs(i->lse)) * fabs(added.x) +
                p * dot_error(batch, i, i->delta, i->out_norm);
  added.bias += 2 * may_vanish(p) * fabs(added.x);
  added.noise += tanh_error(&batch->forward, 0, i->lse) * fabs(added.x);
  added.wobble = p * delta_allowance(batch, i, i->delta_squares);
  self->shift[0] += added.wobble;
  add_term(self, added, 1);
}

static bool overflows(double value, hr_dtype dtype) {
  return !(fabs(value) * (1 + MARGIN * dtype_rounding_unit(dtype)) < dtype_largest(dtype));
}

static void end_part(gradient_sum *self, double *before, hr_dtype dtype) {
  self->parts++;
  for (int c = 0; c < self->width; c++) {
    const double part = self->values[c] - before[c];
    self->part_squares += part * part;
    self->unanswerable |= overflows(part, dtype);
    before[c] = self->values[c];
  }
}

void tolerance_end_head(gradient_sum *self, const backward_batch *batch, int32_t head) {
  const int32_t group = batch->forward.q_heads / batch->forward.kv_heads;
  const int32_t rank = batch->heads_a_rank;
  if (group > 1) end_part(self, self->before_head, batch->dtype);
  if (rank > 1 && rank < group && (head + 1) % rank == 0)
    end_part(self, self->before_rank, batch->dtype);
}

static double truncation(double terms) {
  return fmin(ATTENTION_CUT * terms, ATTENTION_MOST_TRUNCATION);
}

double tolerance_of(const gradient_sum *self, hr_dtype dtype) {
  for (int c = 0; c < self->width; c++) {
    if (overflows(self->values[c], dtype)) return INFINITY;
  }
  if (self->unanswerable) return INFINITY;
  const double norm = gradient_norm(self->values, self->width);
  const double size = sqrt(norm * norm + self->part_squares);
  const double rate =
      fmax(self->spread > 0 ? self->noise / self->spread : 0, MARGIN * dtype_rounding_unit(dtype));
  const double shift = gradient_norm(self->shift, self->width);
  return sqrt(rate * size * rate * size + self->noise_squares + shift * shift) + self->bias +
         truncation((double)self->terms) * fmax(norm, self->peak) +
         dtype_underflow_unit(dtype) * sqrt(self->width) * (2 + self->parts);
}

double tolerance_least(hr_dtype dtype, int width, double terms, double norm) {
  return (MARGIN * dtype_rounding_unit(dtype) + truncation(terms)) * norm +
         dtype_underflow_unit(dtype) * sqrt(width);
}
