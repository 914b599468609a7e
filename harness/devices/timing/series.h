/* Rests, warms up, samples until the stopping rule is met, and sums the samples up. */
#ifndef HARNESS_DEVICES_TIMING_SERIES_H
#define HARNESS_DEVICES_TIMING_SERIES_H

#include "harness/devices/timing/sampler.h"
#include "harness/devices/timing/stopping.h"

typedef struct {
  timing_mode mode;
  stopping_rule rule;
  bool keep_throttled;
  bool unblocked;
} series_method;

/* Leaves the speed-up, the ceilings and the roofline share at 0. If every sample was dropped,
 * `sample_count` is 0 and `clock_mhz` is that of the last. */
bool series_measure(sampler *source, const series_method *method, const timing_work *work,
                    result_timing *timing);

#endif
