/* The prefill kernels. `self->data` names a variant, or is NULL. */
#ifndef KERNELS_PREFILL_PREFILL_H
#define KERNELS_PREFILL_PREFILL_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel prefill_mma_kernel;
extern const hr_kernel prefill_wgmma_kernel;
extern const hr_kernel prefill_tcgen05_kernel;

hr_status prefill_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason);
hr_status prefill_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                             hr_address workspace, hr_builder *plan, hr_reason *reason);
hr_status prefill_tcgen05_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                               hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
