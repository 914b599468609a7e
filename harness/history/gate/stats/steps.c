#include "harness/history/gate/stats/steps.h"

#include <math.h>

#include "harness/base/stats.h"

static const double STEP_SIGMAS = 6;        /* how clear a step must be, in standard errors */
static const double LEAST_NOISE = 0.001;    /* for timers that repeat exactly */
static const double MEDIAN_GAP = 0.9539;    /* between two standard normal values */
static const double QUARTILE_GAP = 0.4506;  /* their lower quartile */
static const double TYPICAL_GAP_WEIGHT = 4; /* the typical case counts as this many gaps */

double steps_median(const run_time *times, int count) {
  double values[STEPS_MAX_RUNS];
  for (int i = 0; i < count; i++) values[i] = times[i].log_time;
  return stats_median(values, count);
}

double steps_rough_noise(const run_time *times, int count) {
  double gaps[STEPS_MAX_RUNS];
  for (int i = 1; i < count; i++) gaps[i - 1] = fabs(times[i].log_time - times[i - 1].log_time);
  return count > 1 ? stats_median(gaps, count - 1) / MEDIAN_GAP : 0;
}

double steps_level_noise(const run_time *times, int count) {
  double gaps[STEPS_MAX_PAIRED_RUNS * STEPS_MAX_PAIRED_RUNS / 2];
  int gap_count = 0;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < i; j++) gaps[gap_count++] = fabs(times[i].log_time - times[j].log_time);
  }
  return gap_count ? stats_quantile(gaps, gap_count, 0.25) / QUARTILE_GAP : 0;
}

double steps_blend_noise(double own, int gap_count, double typical) {
  const double squares = gap_count * own * own + TYPICAL_GAP_WEIGHT * typical * typical;
  return fmax(sqrt(squares / (gap_count + TYPICAL_GAP_WEIGHT)), LEAST_NOISE);
}

/* Takes out single outliers and leaves steps sharp. Returns the range of what is left. */
static double smooth(const run_time *times, int count, double *smoothed) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int i = 0; i < count; i++) {
    const run_time *middle = times + (i == 0 ? 1 : i == count - 1 ? i - 1 : i);
    const double a = middle[-1].log_time;
    const double b = middle[0].log_time;
    smoothed[i] = fmax(fmin(a, b), fmin(fmax(a, b), middle[1].log_time));
    low = fmin(low, smoothed[i]);
    high = fmax(high, smoothed[i]);
  }
  return high - low;
}

/* Optimal partitioning: least squares, with a charge for each stretch. `previous[end]` gets the
 * start of the last stretch in the best split of the first `end` values. */
static void partition(const double *values, int count, double charge, int *previous) {
  double sums[STEPS_MAX_RUNS + 1] = {0};
  double costs[STEPS_MAX_RUNS + 1] = {0};
  for (int end = 1; end <= count; end++) {
    sums[end] = sums[end - 1] + values[end - 1] - values[0];
    costs[end] = INFINITY;
    for (int start = 0; start + 2 <= end; start++) {
      const double sum = sums[end] - sums[start];
      const double cost = costs[start] + charge - sum * sum / (end - start);
      if (cost >= costs[end]) continue;
      costs[end] = cost;
      previous[end] = start;
    }
  }
}

int steps_find(const run_time *times, int count, double noise, int starts[STEPS_MAX_RUNS + 1]) {
  double smoothed[STEPS_MAX_RUNS];
  int previous[STEPS_MAX_RUNS + 1] = {0};
  if (count >= 4 && smooth(times, count, smoothed) > 3 * noise) {
    partition(smoothed, count, pow(STEP_SIGMAS * noise, 2), previous);
  }
  int stretch_count = 0;
  for (int end = count; end > 0; end = previous[end]) stretch_count++;
  for (int end = count, i = stretch_count; i >= 0; end = previous[end]) starts[i--] = end;
  return stretch_count;
}
