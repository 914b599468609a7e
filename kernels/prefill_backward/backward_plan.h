/* What the two backward plans have in common: all but their main launch. */
#ifndef KERNELS_PREFILL_BACKWARD_BACKWARD_PLAN_H
#define KERNELS_PREFILL_BACKWARD_BACKWARD_PLAN_H

#include "kernels/api/hr_attention_backward.h"
#include "kernels/common/plans.h"
#include "kernels/common/shapes.h"
#include "kernels/prefill_backward/params.h"

typedef struct {
  const shape_set *shapes;
  int (*shared_bytes)(const tile_shape *shape, const void *problem);
  const char *f16_entry, *bf16_entry;
  bool sums_by_lane;
  /* Adds the main launch's arguments that come before its parameters. May be NULL. */
  void (*add_maps)(hr_launch *launch, const hr_prefill_backward_problem *problem,
                   const tile_shape *shape);
} backward_kernel;

/* Checks the problem, picks a shape or takes `variant`, and adds every launch. */
hr_status backward_plan(const backward_kernel *kernel, const char *variant,
                        const hr_prefill_backward_problem *problem, const hr_limits *limits,
                        hr_address workspace, hr_builder *plan, hr_reason *reason);

#endif
