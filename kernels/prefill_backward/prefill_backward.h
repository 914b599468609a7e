/* The kernels of attention's backward pass. `self->data` names a variant, or is NULL. */
#ifndef KERNELS_PREFILL_BACKWARD_PREFILL_BACKWARD_H
#define KERNELS_PREFILL_BACKWARD_PREFILL_BACKWARD_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel prefill_backward_mma_kernel;
extern const hr_kernel prefill_backward_wgmma_kernel;

hr_status prefill_backward_mma_plan(const hr_kernel *self, const void *problem,
                                    const hr_limits *limits, hr_address workspace, hr_builder *plan,
                                    hr_reason *reason);
hr_status prefill_backward_wgmma_plan(const hr_kernel *self, const void *problem,
                                      const hr_limits *limits, hr_address workspace,
                                      hr_builder *plan, hr_reason *reason);

#endif
