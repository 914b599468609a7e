#include "kernels/prefill/prefill.h"
#include "kernels/prefill/tma_plan.h"

extern const shape_set prefill_wgmma_shapes;

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return prefill_wgmma_shared_bytes(shape->head_dim, shape->v_dim, shape->rows, shape->keys,
                                    shape->stages);
}

hr_status prefill_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                             hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_prefill_problem *p = problem;
  if (!plan_check_hopper(limits, reason) || !prefill_check_mappable(p, reason)) {
    return HR_UNSUPPORTED;
  }
  prefill_setup setup;
  const hr_status status =
      prefill_set_up(self, &prefill_wgmma_shapes, shared_bytes, p, limits, &setup, plan, reason);
  if (status != HR_OK || setup.tiles == 0) return status;

  const char *entry = p->q.dtype == HR_BF16 ? "prefill_wgmma_bf16" : "prefill_wgmma_f16";
  prefill_add_persistent(p, &setup, entry, limits, workspace, plan);
  return HR_OK;
}

const hr_kernel prefill_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_wgmma",
    .op = "prefill",
    .priority = 1,
    .build = prefill_wgmma_plan,
};
