/* How far single runs lie from their level, outliers included, pooled over many cases. A t test
 * alone would trust a head whose few runs were all disturbed. */
#ifndef HARNESS_HISTORY_GATE_STATS_RESIDUALS_H
#define HARNESS_HISTORY_GATE_STATS_RESIDUALS_H

#include <stdbool.h>

typedef struct {
  double distance; /* from the median of its stretch */
  double unit;     /* its case's noise */
  int run;
  int case_index;
  int band;
  bool in_head;
} residual;

/* Both lists are sorted. */
typedef struct {
  int count;
  double *distances;
  double *in_units;
} residual_list;

typedef struct {
  residual_list all;
  residual_list head; /* from the fastest head run of each case */
} residual_pool;

/* Reorders and changes `items`. Free the result whether or not this succeeds. */
bool residuals_collect(residual *items, int count, residual_pool *found);
void residuals_free(residual_pool *found);

/* The slowdown that a share `rarity` of runs would show by chance, for a case with this noise. */
double residuals_reach(const residual_pool *found, double unit, double rarity);

#endif
