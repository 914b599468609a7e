/* The gated delta rule's kernels. */
#ifndef KERNELS_DELTA_DELTA_H
#define KERNELS_DELTA_DELTA_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel delta_mma_kernel, delta_step_kernel;

#endif
