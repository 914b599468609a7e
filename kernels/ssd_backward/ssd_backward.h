/* The backward pass of the Mamba-2 scan. */
#ifndef KERNELS_SSD_BACKWARD_SSD_BACKWARD_H
#define KERNELS_SSD_BACKWARD_SSD_BACKWARD_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel ssd_backward_mma_kernel;

#endif
