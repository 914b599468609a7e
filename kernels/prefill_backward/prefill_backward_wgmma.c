#include "kernels/prefill_backward/backward_plan.h"
#include "kernels/prefill_backward/prefill_backward.h"

extern const shape_set prefill_backward_wgmma_shapes;

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return backward_wgmma_shared_bytes(shape->head_dim, shape->v_dim, shape->rows, shape->keys,
                                     shape->slices, shape->stages);
}

static void add_maps(hr_launch *launch, const hr_prefill_backward_problem *problem,
                     const tile_shape *shape) {
  const hr_prefill_problem *p = problem->forward;
  const bool no_queries = p->q.shape[0] == 0; /* a map cannot be empty, so K stands in, unread */
  const hr_tensor_map maps[] = {
      plan_tile_map(no_queries ? &p->k : &p->q, shape->rows),
      plan_tile_map(&p->k, shape->keys),
      plan_tile_map(&p->v, shape->keys),
      plan_tile_map(no_queries ? &p->k : &problem->dout, shape->rows),
  };
  for (int i = 0; i < 4; i++) hr_launch_add_tensor_map(launch, &maps[i]);
}

hr_status prefill_backward_wgmma_plan(const hr_kernel *self, const void *problem,
                                      const hr_limits *limits, hr_address workspace,
                                      hr_builder *plan, hr_reason *reason) {
  static const backward_kernel kernel = {
      .shapes = &prefill_backward_wgmma_shapes,
      .shared_bytes = shared_bytes,
      .f16_entry = "prefill_backward_wgmma_f16",
      .bf16_entry = "prefill_backward_wgmma_bf16",
      .sums_by_lane = true,
      .add_maps = add_maps,
  };
  const hr_prefill_backward_problem *p = problem;
  const hr_prefill_problem *f = p->forward;
  if (!plan_check_hopper(limits, reason) || !plan_check_mappable(&f->q, "q", reason) ||
      !plan_check_mappable(&f->k, "k", reason) || !plan_check_mappable(&f->v, "v", reason) ||
      !plan_check_mappable(&p->dout, "dout", reason)) {
    return HR_UNSUPPORTED;
  }
  return backward_plan(&kernel, self->data, p, limits, workspace, plan, reason);
}

const hr_kernel prefill_backward_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_backward_wgmma",
    .op = "prefill_backward",
    .priority = 1,
    .build = prefill_backward_wgmma_plan,
};
