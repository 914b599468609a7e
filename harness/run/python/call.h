/* Calls a Python plugin's function on a workload that lies on a device. */
#ifndef HARNESS_RUN_PYTHON_CALL_H
#define HARNESS_RUN_PYTHON_CALL_H

#include "harness/run/check/device_buffers.h"
#include "harness/run/options.h"

/* The reason of a row that passed on the simulator with no PTX. */
extern const char python_no_launch_note[];

/* False sets `refusal`, which is a fault where the plugin's `supports` has failed. */
bool python_supports(const kernel *function, const run_options *options, const workload *load,
                     const device_info *on, result_outcome *refusal);

typedef struct {
  const kernel *function;
  const run_options *options;
  const device_buffers *buffers;
  int schedule;
  result *row; /* gets the hazards */
  /* Whether the row gets the counters and lines too, and the device the footprint and hash. */
  bool counts;
} python_call;

/* Each returns false with the cause in the device's `failure`. This one leaves the function's
 * results in the output buffers, or on a GPU queues that. */
bool python_call_run(const python_call *self);

/* For timing, after python_call_run. The first only calls the function again. The second copies
 * what that returned to the output buffers. */
bool python_call_repeat(const python_call *self);
bool python_call_deliver(const python_call *self);

#endif
