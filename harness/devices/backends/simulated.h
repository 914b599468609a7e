/* The simulator, as a device. */
#ifndef HARNESS_DEVICES_BACKENDS_SIMULATED_H
#define HARNESS_DEVICES_BACKENDS_SIMULATED_H

#include "harness/devices/backends/device.h"
#include "harness/sim/sim.h"

device *simulated_open(const device_info *info, int threads, diagnostic *error);

sim_config simulated_config(const hr_limits *limits, int threads);
sim_context *simulated_context(device *self);
result_counters simulated_counters(sim_counters taken);
/* What a status other than SIM_OK means for a row. */
result_outcome simulated_outcome(sim_status status, const char *reason);
/* Sets the device's `failure` to that, and clears the fault. */
void simulated_fail(device *self, sim_status status, const char *reason);

#endif
