/* The simulator, as a device. */
#ifndef HARNESS_DEVICES_BACKENDS_SIMULATED_H
#define HARNESS_DEVICES_BACKENDS_SIMULATED_H

#include "harness/devices/backends/device.h"
#include "harness/devices/backends/simulation.h"

device *simulated_open(const device_info *info, int threads, diagnostic *error);

/* Until simulated_end_row, work runs under these options, and its hazards and suppressed findings
 * go to the row. These three do nothing on a GPU. */
void simulated_begin_row(device *self, const simulation_options *options, int schedule,
                         result *row);
void simulated_end_row(device *self);
/* Drops the counters of each line, or if it `keeps` them, makes them the row's. */
bool simulated_take_lines(device *self, bool keeps);

sim_config simulated_config(const hr_limits *limits, int threads);
sim_context *simulated_context(device *self);
result_counters simulated_counters(sim_counters taken);
/* What a status other than SIM_OK means for a row. */
result_outcome simulated_outcome(sim_status status, const char *reason);
/* Sets the device's `failure` to that, and clears the fault. */
void simulated_fail(device *self, sim_status status, const char *reason);

#endif
