/* What ptxas recorded in a cubin, and PTX does not say. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_CUBIN_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_CUBIN_H

#include <stddef.h>

/* The registers that a thread of the kernel uses, or 0 if the cubin does not say. */
int cubin_registers(const char *cubin, size_t bytes, const char *kernel);

#endif
