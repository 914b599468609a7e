#include "kernels/decode/paged_plan.h"

#include "kernels/decode/split_plan.h"

typedef struct {
  const hr_decode_problem *problem;
  bool latent;
} paged_job;

/* How a block's warps share out the rows. */
typedef struct {
  int row_groups, warps;
} arrangement;

static arrangement arrange(const tile_shape *shape, const hr_decode_problem *p) {
  const int64_t needed = plan_max(plan_ceil_div(split_rows(p), 16), 1);
  const int64_t row_tiles = plan_ceil_div(needed, DECODE_MAX_WARPS / shape->slices);
  int row_groups = plan_ceil_div(needed, row_tiles);
  while (row_groups * shape->slices < DECODE_LOADER_WARPS && DECODE_LOADER_WARPS % row_groups) {
    row_groups++;
  }
  return (arrangement){row_groups, plan_max(row_groups * shape->slices, DECODE_LOADER_WARPS)};
}

static int shared_bytes(const tile_shape *shape, const paged_job *job, int stages) {
  const arrangement block = arrange(shape, job->problem);
  const int stage = decode_stage_bytes(shape->keys, shape->head_dim, job->latent ? 0 : shape->v_dim,
                                       hr_dtype_bytes(job->problem->k_cache.dtype));
  const int helpers = block.warps - block.row_groups * shape->slices;
  return plan_max(
      stages * stage + decode_exchange_bytes(decode_warp_keys(shape->keys, shape->slices),
                                             shape->slices, block.warps),
      helpers * decode_handover_bytes(shape->v_dim, shape->slices));
}

static int least_shared_bytes(const tile_shape *shape, const void *job) {
  return shared_bytes(shape, job, 1);
}

/* A byte a channel makes room for twice the stages. */
static int stages_within(const tile_shape *shape, const paged_job *job, int budget) {
  const int wanted = shape->stages * 2 / hr_dtype_bytes(job->problem->k_cache.dtype);
  int stages = plan_min(wanted, DECODE_MAX_STAGES);
  while (stages > 0 && shared_bytes(shape, job, stages) > budget) stages--;
  return stages;
}

hr_status paged_plan(const paged_kernel *kernel, const char *variant, const hr_decode_problem *p,
                     const hr_limits *limits, hr_address workspace, hr_builder *plan,
                     hr_reason *reason) {
  if (!split_check(p, kernel->latent, limits, reason)) return HR_UNSUPPORTED;
  const paged_job job = {p, kernel->latent};
  const shape_request request = {variant,       p->q.shape[3],      p->v_cache.shape[3],
                                 split_rows(p), least_shared_bytes, &job};
  const tile_shape *shape = NULL;
  const hr_image *image = NULL;
  const hr_status status = shape_choose(kernel->shapes, &request, limits, &shape, &image, reason);
  if (status == HR_UNSUPPORTED) return status;

  /* As many blocks as can each overlap their loads with their products. Plain loads cannot, and
   * leave that to the other block. */
  const arrangement block = arrange(shape, p);
  const int least = limits->cp_async ? 2 : 1;
  int resident =
      plan_max(occupancy_warps_by_registers(limits, OCCUPANCY_MAX_REGISTERS) / block.warps, 1);
  while (resident > 1 &&
         shared_bytes(shape, &job, least) > occupancy_shared_budget(limits, resident)) {
    resident--;
  }
  const int stages =
      limits->cp_async ? stages_within(shape, &job, occupancy_shared_budget(limits, resident)) : 1;

  split_setup setup;
  const split_tiling tiling = {block.row_groups * 16, shape->keys, resident, false};
  if (!split_set_up(p, tiling, limits, workspace, &setup, plan, reason)) return HR_UNSUPPORTED;
  if (status != HR_OK || setup.blocks == 0) return status;
  setup.params.stages = stages;
  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps, stages %d, splits %u", tiling.rows, shape->keys,
                      shape->head_dim, block.warps, stages, setup.params.splits.value);
  const char *entry = kernel->entries[p->q.dtype == HR_BF16][hr_dtype_is_fp8(p->k_cache.dtype)];
  hr_launch *launch = hr_builder_add(plan, image, entry, setup.blocks, block.warps * 32,
                                     shared_bytes(shape, &job, stages));
  hr_launch_add(launch, &setup.params, sizeof setup.params);
  return merge_add(&setup.merge, limits, plan, reason);
}
