/* What the two prefill plans have in common. */
#ifndef KERNELS_PREFILL_PREFILL_PLAN_H
#define KERNELS_PREFILL_PREFILL_PLAN_H

#include "kernels/common/plans.h"
#include "kernels/common/shapes.h"
#include "kernels/prefill/params.h"

typedef struct {
  const tile_shape *shape;
  const hr_image *image;
  int shared_bytes;
  int64_t tiles; /* for all sequences and heads, as if each were the longest */
  prefill_params params;
} prefill_setup;

/* Checks the problem, picks a shape and describes it in `plan`. */
hr_status prefill_set_up(const hr_kernel *self, const shape_set *set,
                         int (*shared_bytes)(const tile_shape *, const void *),
                         const hr_prefill_problem *problem, const hr_limits *limits,
                         prefill_setup *setup, hr_builder *plan, hr_reason *reason);

#endif
