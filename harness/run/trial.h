/* One kernel on one workload: launch, check, time, and check again. */
#ifndef HARNESS_RUN_TRIAL_H
#define HARNESS_RUN_TRIAL_H

#include "harness/run/options.h"
#include "harness/run/witness.h"

/* An open device, kept from case to case. A zeroed one is closed. */
typedef struct {
  device *device;
  timing_session *timing; /* opened at the first measurement */
  bool blas_loaded;
} bench;

void bench_close(bench *self);

typedef struct {
  bench *bench;
  const run_options *options;
  const workload *whole;
  const workload *local;  /* one rank's; `whole` itself where tp is 1 */
  const witness *witness; /* NULL where the case is small enough to judge whole */
} trial;

/* Sets the row's outcome, error, counters, hash and timing, and leaves the outputs in `whole`. */
void trial_run(const trial *self, const kernel *candidate, result *row, verdict *answer);

/* Only launches, and leaves the outputs in `whole`. */
result_outcome trial_run_unjudged(const trial *self, const kernel *candidate);

#endif
