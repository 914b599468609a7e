#include "kernels/prefill/prefill.h"
#include "kernels/prefill/prefill_plan.h"

extern const shape_set prefill_mma_shapes;

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return prefill_mma_shared_bytes(shape->head_dim, shape->v_dim, shape->rows, shape->keys,
                                  shape->slices, shape->q_in_registers);
}

hr_status prefill_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)workspace;
  const hr_prefill_problem *p = problem;
  prefill_setup setup;
  const hr_status status =
      prefill_set_up(self, &prefill_mma_shapes, shared_bytes, p, limits, &setup, plan, reason);
  if (status != HR_OK || setup.tiles == 0) return status;
  const char *entry = p->q.dtype == HR_BF16 ? "prefill_mma_bf16" : "prefill_mma_f16";
  hr_launch *launch = hr_builder_add(plan, setup.image, entry, setup.tiles, setup.shape->warps * 32,
                                     setup.shared_bytes);
  hr_launch_add(launch, &setup.params, sizeof setup.params);
  return HR_OK;
}

const hr_kernel prefill_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_mma",
    .op = "prefill",
    .build = prefill_mma_plan,
};
