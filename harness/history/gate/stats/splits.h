/* Finds a side whose newest run disagrees with its others in most cases. One case's test takes such
 * a run for an outlier or a step, though it may as well be the other. */
#ifndef HARNESS_HISTORY_GATE_STATS_SPLITS_H
#define HARNESS_HISTORY_GATE_STATS_SPLITS_H

#include "harness/history/gate/stats/slowdown.h"

/* Doubts the cases that are far slower by one reading of such a side, and gives them that reading's
 * levels. The cases must have been judged, and have all their runs. */
void splits_doubt_slowdowns(timed_case *cases, int count);

#endif
