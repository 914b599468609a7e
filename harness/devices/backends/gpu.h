/* Real cards, through the CUDA driver API. */
#ifndef HARNESS_DEVICES_BACKENDS_GPU_H
#define HARNESS_DEVICES_BACKENDS_GPU_H

#include "harness/devices/backends/device.h"

/* Describes every visible GPU and returns how many there are. With none, `why` says why not.
 * Returns -1 where there is a driver that cannot be used, such as one too old for the toolkit. */
int gpu_list(device_info *infos, int capacity, diagnostic *why);

device *gpu_open(const device_info *info, diagnostic *error);

/* The toolkit that the kernels were built with, such as "13.0". */
const char *gpu_toolkit_version(void);

#endif
