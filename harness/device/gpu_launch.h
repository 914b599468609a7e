/* `hr_device.launch` on a GPU. */
#ifndef HARNESS_DEVICE_GPU_LAUNCH_H
#define HARNESS_DEVICE_GPU_LAUNCH_H

#include "harness/device/device.h"

bool gpu_launch(device *gpu, hr_stream stream, const hr_launch *launch,
                const hr_launch_attributes *attributes);

#endif
