/* The plan of the kernels made from paged_attention.cuh. */
#ifndef KERNELS_DECODE_PAGED_PLAN_H
#define KERNELS_DECODE_PAGED_PLAN_H

#include "kernels/api/hr_attention.h"
#include "kernels/api/hr_kernel.h"
#include "kernels/common/shapes.h"

typedef struct {
  const shape_set *shapes;
  bool latent;               /* V is the first channels of K */
  const char *entries[2][2]; /* [bf16][fp8] */
} paged_kernel;

hr_status paged_plan(const paged_kernel *kernel, const char *variant,
                     const hr_decode_problem *problem, const hr_limits *limits,
                     hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
