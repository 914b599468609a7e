/* One series' values along the line of history, and the steps that they took before the head. */
#ifndef HARNESS_HISTORY_REPORT_PAST_TREND_H
#define HARNESS_HISTORY_REPORT_PAST_TREND_H

#include "harness/history/gate/stats/steps.h"
#include "harness/history/report/page.h"

typedef struct {
  int count;
  int before_head;          /* how many of them */
  int runs[STEPS_MAX_RUNS]; /* into the line */
  store_address addresses[STEPS_MAX_RUNS];
  double values[STEPS_MAX_RUNS];

  /* The stretches between steps, up to the head. */
  int stretch_count;
  int starts[STEPS_MAX_RUNS + 1];
  double levels[STEPS_MAX_RUNS];
  double noise;
} trend;

/* Takes the past's own values, in microseconds where they are times. Without `with_failures`, it
 * leaves out the results that have none. */
void trend_gather(const report_past *past, int64_t series_id, bool with_failures, trend *out);

/* Between the runs of the median timed series. */
double trend_typical_noise(const report_past *past);

void trend_find_steps_in_times(trend *self, double typical_noise);
/* For values that have no noise, where any change is a step. */
void trend_find_exact_steps(trend *self);

/* Whether a stretch, from 1, differs enough from the one before it to be named. */
bool trend_is_step(const trend *self, int stretch, bool timed);

#endif
