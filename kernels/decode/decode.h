/* The paged decode kernel. `self->data` names a variant, or is NULL. */
#ifndef KERNELS_DECODE_DECODE_H
#define KERNELS_DECODE_DECODE_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel decode_mma_kernel;

hr_status decode_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
