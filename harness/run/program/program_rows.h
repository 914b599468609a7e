/* The rows of a program that ran under `exec`: one for each kernel, and one with no kernel for a
 * failure that is not a kernel's. */
#ifndef HARNESS_RUN_PROGRAM_PROGRAM_ROWS_H
#define HARNESS_RUN_PROGRAM_PROGRAM_ROWS_H

#include "harness/devices/cuda/exec/supervisor.h"
#include "harness/result/output/warnings.h"

typedef struct {
  const char *const *argv;
  const char *headroom; /* how reproducers start, already quoted */
  const device_info *device;
  const simulation_options *options;
  warning_log *warnings;
  void (*take)(const result *row, void *data);
  void *data;
} program_rows;

/* A row that has the program, the device and a reproducer, and no kernel. */
result program_rows_start(const program_rows *self);

/* Takes what a supervision's `review` is given. */
void program_rows_review(const program_rows *self, const exec_session *session, int code,
                         const diagnostic *verdict);

#endif
