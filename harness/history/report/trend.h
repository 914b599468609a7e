/* One series' history, and its plot. */
#ifndef HARNESS_HISTORY_REPORT_TREND_H
#define HARNESS_HISTORY_REPORT_TREND_H

#include "harness/history/gate/stats/steps.h"
#include "harness/history/report/page.h"

typedef struct {
  int64_t series_id;
  int count; /* at least 2 */
  run_time times[STEPS_MAX_RUNS];
  int64_t positions[STEPS_MAX_RUNS];

  /* The stretches between steps. */
  int stretch_count;
  int starts[STEPS_MAX_RUNS + 1];
  double levels[STEPS_MAX_RUNS]; /* in the plot's unit */
  double noise;
} trend;

/* Finds the steps. Returns the largest, or the last run's jump if that is more; else 0. */
double trend_analyse_times(trend *self, double typical_noise);
/* How far the values spread. */
double trend_range(const trend *self);

/* After trend_analyse_times. */
void trend_plot_times(page *on, trend *self);
/* Plots the counter or resource that moved most. */
void trend_plot_figures(page *on, trend *self);

#endif
