/* Runs a launch file and judges what it leaves. */
#ifndef HARNESS_RUN_LAUNCH_LAUNCH_RUN_H
#define HARNESS_RUN_LAUNCH_LAUNCH_RUN_H

#include "harness/devices/backends/device.h"
#include "harness/devices/backends/simulation.h"
#include "harness/run/launch/launch_file.h"

typedef struct {
  const char *path; /* of the launch file, which each later schedule reads again */
  const device_info *device;
  const simulation_options *options;
  int threads;
} launch_request;

/* Leaves the file's tensors as they stand after the first schedule's launch, and fills in all of
 * the row but its reproducer. False where the PTX, the entry or the arguments are bad. */
bool launch_run(const launch_request *request, launch_file *file, result *row, diagnostic *error);

#endif
