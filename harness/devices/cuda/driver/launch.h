/* Kernel launches, refused with the errors that a card gives. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_LAUNCH_H
#define HARNESS_DEVICES_CUDA_DRIVER_LAUNCH_H

#include "harness/devices/cuda/driver/function.h"

/* The arguments are in `arguments`, or in one buffer that `extra` describes. */
CUresult launch_kernel(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                       void **extra);
/* How many such clusters the device holds at once. */
CUresult launch_count_clusters(int *count, CUfunction kernel, const CUlaunchConfig *config);

#endif
