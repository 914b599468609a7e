/* Finds what the base's commit ran and the head did not: a job that fails early stores nothing. */
#ifndef HARNESS_HISTORY_GATE_SELECT_JOBS_H
#define HARNESS_HISTORY_GATE_SELECT_JOBS_H

#include "harness/history/gate/select/sides.h"

/* Lists them in `left_out`. Those that every commit is to run go into `missed` and the base too.
 * `depths` has each run's distance from the head on the mainline, or -1. */
bool jobs_find_left_out(gate_sides *sides, const int *depths, diagnostic *error);

/* For a base that the user named. A commit's runs on other devices are other jobs, and a label
 * sheds the suites that it no longer runs. */
bool jobs_trim_named_base(gate_sides *sides, diagnostic *error);

#endif
