/* The kernels of paged_prefill. `self->data` names a variant, or is NULL. */
#ifndef KERNELS_PAGED_PREFILL_PAGED_PREFILL_H
#define KERNELS_PAGED_PREFILL_PAGED_PREFILL_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel paged_mma_kernel, paged_wgmma_kernel;

hr_status paged_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                         hr_address workspace, hr_builder *plan, hr_reason *reason);
hr_status paged_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
