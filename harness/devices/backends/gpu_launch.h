/* `hr_device.launch` on a GPU. */
#ifndef HARNESS_DEVICES_BACKENDS_GPU_LAUNCH_H
#define HARNESS_DEVICES_BACKENDS_GPU_LAUNCH_H

#include "harness/devices/backends/device.h"

bool gpu_launch(device *gpu, hr_stream stream, const hr_launch *launch,
                const hr_launch_attributes *attributes);

#endif
