/* How much each case's time moves from run to run when nothing has changed. */
#ifndef HARNESS_HISTORY_GATE_STATS_NOISE_H
#define HARNESS_HISTORY_GATE_STATS_NOISE_H

#include "harness/history/gate/stats/bands.h"
#include "harness/history/gate/stats/hops.h"
#include "harness/history/gate/stats/residuals.h"

enum { NOISE_MAX_PRIOR_DEGREES = 50 };

typedef struct {
  double rough;   /* what steps and outliers are judged by */
  double squares; /* about each level, without the outliers */
  int own_degrees;
  int base_kept; /* the runs behind the two levels */
  int head_kept;
  double sigma; /* its own spread, shrunk towards that of the other cases */
  int degrees;
  int band;
  hop_pattern pattern;
  bool hops;
} case_noise;

typedef struct {
  case_noise *cases;
  double typical;
  bool assumed;
  residual_pool band_pools[BANDS_MAX]; /* of the cases that do not hop */
  residual_pool steady_pool;           /* those of all bands */
  residual_pool all_pool;
} noise_model;

/* Also sets each case's two levels. Free the model whether or not this succeeds. */
bool noise_fit(timed_case *cases, const band_list *bands, noise_model *model);
void noise_free(noise_model *model);

/* The slowdown that only a share `rarity` of this case's runs would show by chance. */
double noise_reach(const noise_model *model, const case_noise *noise, double rarity);

#endif
