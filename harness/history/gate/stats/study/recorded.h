/* Measures the gate on a recorded history, by gating every window of consecutive runs. */
#ifndef HARNESS_HISTORY_GATE_STATS_STUDY_RECORDED_H
#define HARNESS_HISTORY_GATE_STATS_STUDY_RECORDED_H

#include <stdbool.h>

typedef struct {
  int run_count;
  int case_count;
  double *log_times; /* by case, and then by run from the oldest; none is missing */
} recorded_history;

enum { RECORDED_SIZES = 3 };
extern const double recorded_slowdowns[RECORDED_SIZES];

/* A finding lasts if the median of the next 10 runs keeps over half of it. Each slowdown is planted
 * in one random case of a random window. */
typedef struct {
  int windows;
  int alarms;           /* windows with a finding */
  int transient_alarms; /* those in which no finding lasts */
  int doubts;           /* windows with no finding and no verdict */
  int transient_doubts;
  int passes_all_slower;        /* windows that pass when every case is made 20% slower */
  double found[RECORDED_SIZES]; /* the share of each planted slowdown that is a finding */
  double found_detectable;      /* the same, for the size that the gate stated for that case */
  double found_if_hopping;      /* ... among the cases that hop; NaN if none does */
  double hopping_share;
  double noise_percent; /* these two are the median over windows of the median case's */
  double detectable_percent;
} recorded_rates;

/* The history must hold at least one window. False if out of memory. */
bool recorded_measure(const recorded_history *history, int base_runs, int head_runs, int plantings,
                      recorded_rates *rates);

#endif
