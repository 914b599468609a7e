#include "kernels/prefill_backward/backward_plan.h"
#include "kernels/prefill_backward/prefill_backward.h"

extern const shape_set prefill_backward_mma_shapes;

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return backward_mma_shared_bytes(shape->head_dim, shape->v_dim, shape->rows, shape->keys,
                                   shape->stages);
}

hr_status prefill_backward_mma_plan(const hr_kernel *self, const void *problem,
                                    const hr_limits *limits, hr_address workspace, hr_builder *plan,
                                    hr_reason *reason) {
  static const backward_kernel kernel = {
      .shapes = &prefill_backward_mma_shapes,
      .shared_bytes = shared_bytes,
      .f16_entry = "prefill_backward_mma_f16",
      .bf16_entry = "prefill_backward_mma_bf16",
  };
  return backward_plan(&kernel, self->data, problem, limits, workspace, plan, reason);
}

const hr_kernel prefill_backward_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_backward_mma",
    .op = "prefill_backward",
    .build = prefill_backward_mma_plan,
};
