/* Runs a launch file and judges what it leaves. */
#ifndef HARNESS_RUN_LAUNCH_LAUNCH_RUN_H
#define HARNESS_RUN_LAUNCH_LAUNCH_RUN_H

#include "harness/devices/backends/device.h"
#include "harness/run/launch/launch_file.h"

/* Leaves the file's tensors as they stand after the launch, and fills in all of the row but its
 * reproducer. False where the PTX, the entry or the arguments are bad. */
bool launch_run(launch_file *file, device *on, result *row, diagnostic *error);

#endif
