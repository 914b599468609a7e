/* The measured ratios beside the targets: one table for each card and timing mode. */
#ifndef HARNESS_RUN_RATIOS_TABLE_H
#define HARNESS_RUN_RATIOS_TABLE_H

#include "harness/run/ratios/measurements.h"
#include "harness/run/ratios/targets.h"

/* Each shape must reach this share of its target. */
#define RATIO_SHAPE_SHARE 0.8

typedef struct {
  const measurement *of_case; /* any result of the case, for its name and key */
  char kernel[64];
  double ratio;       /* 0 where the shape is left out */
  char left_out[160]; /* then, why */
} ratio_shape;

typedef struct {
  const speed_target *target;
  int shape_count;
  ratio_shape *shapes; /* the target's cases that have a result of ours */
  int measured;        /* those with a ratio; the next three need one at least */
  double mean;         /* geometric */
  double lowest;
  bool met;
} ratio_line;

typedef struct {
  const result_device *card; /* NULL where there are no results */
  const char *mode;          /* empty where nothing was timed */
  int line_count;
  ratio_line *lines;
} ratio_table;

typedef struct {
  const measurement_set *results;
  int table_count; /* one at least */
  ratio_table *tables;
  int measured;      /* ratios, in all tables */
  int other_cases;   /* left out, since they are not in the targets' suite */
  int unknown_cases; /* left out, since their keys name no case of a built-in op */
} ratio_report;

/* Fills a zeroed report, which points into `results` and `targets`, and needs ratios_free even
 * after a failure. */
bool ratios_compute(const measurement_set *results, const target_list *targets,
                    ratio_report *report, diagnostic *error);
void ratios_free(ratio_report *report);

#endif
