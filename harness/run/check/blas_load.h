/* cuBLAS reads its kernels from disk at its first product. From a cold disk that can take minutes,
 * which no case's timeout should pay for. */
#ifndef HARNESS_RUN_CHECK_BLAS_LOAD_H
#define HARNESS_RUN_CHECK_BLAS_LOAD_H

#include "harness/devices/backends/device.h"

/* Makes one small product, if there is a cuBLAS. False: the cause is in the device's `failure`. */
bool blas_load(device *gpu);

#endif
