#include "kernels/prefill/prefill.h"
#include "kernels/prefill/tcgen05/params.h"
#include "kernels/prefill/tma_plan.h"

extern const shape_set prefill_tcgen05_shapes;

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return prefill_tcgen05_shared_bytes(shape->head_dim, shape->rows, shape->stages);
}

hr_status prefill_tcgen05_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                               hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_prefill_problem *p = problem;
  if (!target_runs_on((code_target){100, 'f'}, limits->cc)) {
    return hr_refuse(reason, HR_UNSUPPORTED,
                     "needs the tcgen05 of compute capability 10.0 or 10.3; this is %d.%d",
                     limits->cc / 10, limits->cc % 10);
  }
  if (!prefill_check_mappable(p, reason)) return HR_UNSUPPORTED;
  prefill_setup setup;
  const hr_status status =
      prefill_set_up(self, &prefill_tcgen05_shapes, shared_bytes, p, limits, &setup, plan, reason);
  if (status != HR_OK || setup.tiles == 0) return status;

  const uint32_t blocks = plan_min(setup.tiles, limits->multiprocessors);
  if (blocks < setup.tiles) hr_builder_set_workspace(plan, sizeof(uint32_t), sizeof(uint32_t));
  const char *entry = p->q.dtype == HR_BF16 ? "prefill_tcgen05_bf16" : "prefill_tcgen05_f16";
  hr_launch *launch =
      hr_builder_add(plan, setup.image, entry, blocks, setup.shape->warps * 32, setup.shared_bytes);
  const hr_tensor_map q_map = plan_token_map(&p->q, TCGEN05_BOX_ROWS);
  hr_launch_add_tensor_map(launch, &q_map);
  prefill_add_key_maps(launch, p, TCGEN05_BOX_KEYS);
  const prefill_schedule schedule = prefill_schedule_of(p, &setup, limits, workspace);
  hr_launch_add(launch, &setup.params, sizeof setup.params);
  hr_launch_add(launch, &schedule, sizeof schedule);
  return HR_OK;
}

const hr_kernel prefill_tcgen05_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_tcgen05",
    .op = "prefill",
    .priority = 1,
    .build = prefill_tcgen05_plan,
};
