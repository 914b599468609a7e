/* The sparse MLA kernels. `self->data` names a variant, or is NULL. */
#ifndef KERNELS_SPARSE_MLA_SPARSE_MLA_H
#define KERNELS_SPARSE_MLA_SPARSE_MLA_H

#include "kernels/api/hr_kernel.h"

extern const hr_kernel sparse_mla_mma_kernel;
extern const hr_kernel sparse_mla_wgmma_kernel;

hr_status sparse_mla_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                              hr_address workspace, hr_builder *plan, hr_reason *reason);
hr_status sparse_mla_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                                hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
