/* Splits a history of times into stretches at one level, so that a step is not taken for noise. */
#ifndef HARNESS_HISTORY_GATE_STATS_STEPS_H
#define HARNESS_HISTORY_GATE_STATS_STEPS_H

enum { STEPS_MAX_RUNS = 200, STEPS_MAX_PAIRED_RUNS = 30 };

/* One run's time for one case. Histories run from the oldest, and have at most STEPS_MAX_RUNS. */
typedef struct {
  double log_time;
  int run;
} run_time;

double steps_median(const run_time *times, int count);

/* The standard deviation from run to run, judged by the gaps between neighbours, which neither
 * steps nor outliers move much. 0 for a single run. */
double steps_rough_noise(const run_time *times, int count);

/* The standard deviation within one level, for up to STEPS_MAX_PAIRED_RUNS that may change level
 * at every run. The lower quartile of the gaps between all pairs lies within a level. */
double steps_level_noise(const run_time *times, int count);

/* Weighs a case's own rough noise, from `gap_count` gaps, against that of the typical case. */
double steps_blend_noise(double own, int gap_count, double typical);

/* Fills in where each stretch starts, then `count`, and returns how many stretches there are. One
 * odd run is an outlier; a new level takes two. */
int steps_find(const run_time *times, int count, double noise, int starts[STEPS_MAX_RUNS + 1]);

#endif
