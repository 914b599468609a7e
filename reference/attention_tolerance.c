#include "reference/attention_tolerance.h"

#include <math.h>

#include "reference/dtype.h"

/* On average, a tensor core cuts this share of a running sum off each product that it adds. */
static const double CUT = 0x1p-25;

/* Without a limit, zeros would pass a long enough sum. A kernel stays within it by splitting. */
static const double MOST_TRUNCATION = 0.125;

/* With more error than this in float32's logits, nearly any output would pass. */
static const double MOST_LOGIT_ERROR = 0.5;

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
    sums.absorbed += w < CUT ? w : CUT;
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
  if (eps > MOST_LOGIT_ERROR && row->total_weight > 0)
    return (attention_tolerance){INFINITY, INFINITY};
  const double logit_truncation = CUT * row->head_dim * sums->largest_logit;
  const double truncation = fmin(CUT * later_keys(sums) + logit_truncation, MOST_TRUNCATION);
  return (attention_tolerance){
      .out = (2 * u + truncation) * size + p_max * (eps * sums->spread + sums->underflow) +
             dtype_underflow_unit(sums->dtype) * sqrt(row->v_dim),
      .lse = 2 * u + 4 * eps + logit_truncation + fmin(p_max * sums->absorbed, MOST_TRUNCATION),
  };
}

attention_tolerance attention_least_tolerance(hr_dtype dtype, int v_dim, double keys,
                                              double out_norm) {
  const double truncation = fmin(CUT * (keys - 1) / 2, MOST_TRUNCATION);
  const double u = dtype_rounding_unit(dtype);
  return (attention_tolerance){
      .out = (2 * u + truncation) * out_norm + dtype_underflow_unit(dtype) * sqrt(v_dim),
      .lse = 2 * u};
}
