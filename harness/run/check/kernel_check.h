/* One kernel on one workload: launch, check, time, and check again. */
#ifndef HARNESS_RUN_CHECK_KERNEL_CHECK_H
#define HARNESS_RUN_CHECK_KERNEL_CHECK_H

#include "harness/run/check/witness.h"
#include "harness/run/options.h"

/* An open device, kept from case to case. A zeroed one is closed. */
typedef struct {
  device *device;
  timing_session *timing; /* opened at the first measurement */
  bool blas_loaded;
} device_session;

void device_session_close(device_session *self);

typedef struct {
  device_session *session;
  const run_options *options;
  const workload *whole;
  const workload *local;  /* one rank's; `whole` itself where tp is 1 */
  const witness *witness; /* NULL where the case is small enough to judge whole */
} kernel_check;

/* Sets the row's outcome, error, counters, hash and timing, and leaves the outputs in `whole`. */
void kernel_check_run(const kernel_check *self, const kernel *candidate, result *row,
                      verdict *answer);

/* Only launches, and leaves the outputs in `whole`. */
result_outcome kernel_check_run_unjudged(const kernel_check *self, const kernel *candidate);

#endif
