/* Runs a program under `exec` on one device, once for each schedule, until a run fails. */
#ifndef HARNESS_RUN_PROGRAM_PROGRAM_SCHEDULES_H
#define HARNESS_RUN_PROGRAM_PROGRAM_SCHEDULES_H

#include "harness/run/program/program_rows.h"

/* Returns what supervise_program does. The rows have the counters of the first run, and the
 * findings of all. There are none if `rows->take` is NULL. */
int program_run_schedules(const program_rows *rows, int threads, bool stdout_is_taken,
                          diagnostic *error);

#endif
