/* A slow or busy host delays all short cases of a run together, and leaves long ones alone. */
#ifndef HARNESS_HISTORY_GATE_STATS_HOST_H
#define HARNESS_HISTORY_GATE_STATS_HOST_H

#include "harness/history/gate/stats/bands.h"

typedef struct trimmed_case trimmed_case;

/* The cases that lost runs, as they were before. */
typedef struct {
  int count;
  trimmed_case *cases;
} host_trimmed;

/* Leaves out of each case the runs in which its whole band was slower than in both the base's usual
 * run and the head's fastest. False if out of memory. Restore the runs either way. */
bool host_drop_slow_runs(timed_case *cases, const band_list *bands, host_trimmed *trimmed);
void host_restore_runs(timed_case *cases, host_trimmed *trimmed);

/* If the head's short cases are slower together and its long ones are not, turns the slowdowns that
 * a slower host would explain into doubts. `scratch` has room for a value from each case. */
void host_doubt_slowdowns(timed_case *cases, const band_list *bands, double *scratch);

#endif
