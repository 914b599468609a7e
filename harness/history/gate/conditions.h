/* Finds what sets some results apart from others, such as "window=17". Every condition holds for
 * all of the first, so it is always true to say that they lie only where it holds. */
#ifndef HARNESS_HISTORY_GATE_CONDITIONS_H
#define HARNESS_HISTORY_GATE_CONDITIONS_H

#include "harness/history/gate/axes.h"

typedef struct {
  int count;
  const axes_row **rows;
} row_list;

typedef struct {
  char text[256]; /* "" if nothing sets them apart, or there are no others */
  int others;     /* how many of the others meet the conditions too; 0 is an exact account */
} conditions;

/* Only the others that one of the affected rows' kernels ran are evidence. Reorders `others`. */
conditions conditions_find(const axes_table *table, row_list affected, row_list others);

#endif
