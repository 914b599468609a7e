/* Decides which cases' times have really changed. docs/slowdowns.md gives the method. */
#ifndef HARNESS_HISTORY_GATE_STATS_SLOWDOWN_H
#define HARNESS_HISTORY_GATE_STATS_SLOWDOWN_H

#include <stdbool.h>

#include "harness/history/gate/stats/steps.h"

/* Why a case that looks slower can be neither reported nor passed. */
typedef enum {
  DOUBT_NONE,
  DOUBT_HOST,       /* the short cases are slower together, as on a slower host */
  DOUBT_WIDESPREAD, /* many cases are slower, though none is beyond its own noise */
  DOUBT_SPLIT_HEAD, /* the head's newest run is far slower than an earlier one, in most cases */
  DOUBT_SPLIT_BASE, /* the base's newest run is far from the others, and the head is the slower */
} slowdown_doubt;

/* What a case's runs can show, as logarithms. */
typedef struct {
  float noise;      /* between runs */
  float detectable; /* a shift that would stand out four times in five */
  float margin;     /* how far a shift must pass a threshold to be measured past it as often */
  bool hops;        /* between levels */
} slowdown_sensitivity;

typedef struct {
  const run_time *base;
  const run_time *head;
  int base_count; /* both at least 1 */
  int head_count;
  int newest_count;    /* if the base spans commits, the runs of its last one; else 0 */
  bool interleaved;    /* the two sides took turns, so they had the same host */
  double sample_noise; /* within a run; used only when nothing is known between runs */

  /* The results. The levels are logarithms of microseconds. */
  double base_level;
  double head_level;
  slowdown_sensitivity sensitivity;
  slowdown_doubt doubt;
  bool changed;
  bool suspect; /* slower by more than this case alone would often be: worth running again */
} timed_case;

typedef struct {
  double typical_noise; /* between runs */
  bool noise_assumed;   /* there were too few repeated runs to measure it */
} slowdown_summary;

/* With no real change, any case is `changed` to slower in about 1% of calls. False if out of
 * memory. */
bool slowdown_judge(timed_case *cases, int count, slowdown_summary *summary);

/* How far from `level` the head's agreeing runs all are: slower for a positive `direction`, else
 * faster. Up to three runs must all agree, and of more, two thirds. */
double slowdown_agreed_shift(const timed_case *item, double level, double direction);

/* The slowdown that would be a finding four times in five, under this threshold. */
double slowdown_detectable_percent(const slowdown_sensitivity *sensitivity,
                                   double threshold_percent);

#endif
