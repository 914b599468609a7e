#include "reference/attention_tolerance.h"

#include <math.h>

#include "reference/dtype.h"

/* With more error than this left in logits by unpacking a cache, nearly any output would pass. */
static const double MOST_UNPACKING_ERROR = 0.25;

void attention_sums_add(attention_sums *self, const double *weights, const double *v_norms,
                        int count) {
  const double eta = dtype_underflow_unit(self->dtype);
  attention_sums sums = *self;
  for (int j = 0; j < count; j++) {
    const double w = weights[j];
    sums.weight += w;
    sums.moment += w * sums.keys++;
    sums.spread += w * v_norms[j];
    sums.squares += w * v_norms[j] * w * v_norms[j];
    sums.underflow += (w < eta ? w : eta) * v_norms[j];
    sums.absorbed += w < ATTENTION_CUT ? w : ATTENTION_CUT;
  }
  *self = sums;
}

/* How many keys are added after the average unit of weight. Kernels walk in either direction. */
static double later_keys(const attention_sums *sums) {
  if (sums->weight == 0) return 0;
  const double centre = sums->moment / sums->weight;
  return fmax(centre, sums->keys - 1 - centre);
}

attention_tolerance attention_tolerance_of(const attention_sums *sums,
                                           const attention_row_norms *row) {
  const double u = dtype_rounding_unit(sums->dtype);
  const double p_max = row->total_weight > 0 ? 1 / row->total_weight : 0;
  const double size = hypot(row->out_norm, p_max * sqrt(sums->squares));
  const double eps = 0x1p-22 * (1 + row->scaled_q_norm * sums->largest_k);
  const double unpacking = u * sqrt(p_max * sums->unpacking);
  if ((eps > ATTENTION_MOST_LOGIT_ERROR || unpacking > MOST_UNPACKING_ERROR) &&
      row->total_weight > 0)
    return (attention_tolerance){INFINITY, INFINITY};
  const double logit_truncation = ATTENTION_CUT * row->head_dim * sums->largest_logit;
  const double truncation =
      fmin(ATTENTION_CUT * later_keys(sums) + logit_truncation, ATTENTION_MOST_TRUNCATION);
  const double rounding = (sums->packed ? 3 : 2) * u + 1.5 * unpacking;
  return (attention_tolerance){
      .out = (rounding + truncation) * size + p_max * (eps * sums->spread + sums->underflow) +
             dtype_underflow_unit(sums->dtype) * sqrt(row->v_dim),
      .lse = 2 * u + 3 * unpacking + 4 * eps + logit_truncation +
             fmin(p_max * sums->absorbed, ATTENTION_MOST_TRUNCATION),
  };
}

attention_tolerance attention_least_tolerance(hr_dtype dtype, int v_dim, double keys,
                                              double out_norm) {
  const double truncation = fmin(ATTENTION_CUT * (keys - 1) / 2, ATTENTION_MOST_TRUNCATION);
  const double u = dtype_rounding_unit(dtype);
  return (attention_tolerance){
      .out = (2 * u + truncation) * out_norm + dtype_underflow_unit(dtype) * sqrt(v_dim),
      .lse = 2 * u};
}
