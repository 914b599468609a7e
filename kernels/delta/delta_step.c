#include "kernels/common/images.h"
#include "kernels/delta/delta.h"
#include "kernels/delta/delta_plan.h"

extern const image_set delta_step_images;

enum {
  WARP = 32,
  TILE_ELEMENTS = 8192, /* those of 256 threads */
  FEWEST_COLUMNS = 64,  /* each block reads q, k and g, which must stay small beside its tile */
};

static hr_status plan_step(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)self;
  (void)workspace;
  const hr_delta_problem *p = problem;
  if (!delta_plan_check(p, limits, reason) ||
      !plan_check_tensor(&p->initial_state, "state", HR_F32, 4, 16, reason)) {
    return HR_UNSUPPORTED;
  }
  const int64_t rows = p->k.shape[2], v_dim = p->v.shape[2];
  const int64_t tiles =
      plan_ceil_div(v_dim, plan_max(TILE_ELEMENTS / rows / 8 * 8, FEWEST_COLUMNS));
  const int64_t columns = plan_ceil_div(v_dim, 8 * tiles) * 8;
  const int64_t holders = rows / DELTA_STEP_ROWS * (columns / 4);
  const int threads = (int)plan_ceil_div(plan_max(holders, columns / 2), WARP) * WARP;
  const int64_t blocks = plan_product(p->batch * tiles, p->v.shape[1]);
  if (!plan_check_count(blocks, "blocks", reason)) return HR_UNSUPPORTED;
  const delta_step_params params = {delta_plan_tensors(p), plan_divisor(tiles),
                                    plan_divisor(columns / 4)};

  const hr_image *image = NULL;
  const hr_status status = image_find(&delta_step_images, "step", limits, &image, reason);
  if (status != HR_OK || blocks == 0) return status;
  hr_builder_set_tile(plan, "%dx%d, %d threads", (int)rows, (int)columns, threads);
  const char *entry = p->q.dtype == HR_BF16 ? "delta_step_bf16" : "delta_step_f16";
  const int64_t shared = DELTA_STEP_TOKEN_BYTES + holders * DELTA_STEP_THREAD_BYTES;
  hr_launch_add(hr_builder_add(plan, image, entry, blocks, threads, shared), &params,
                sizeof params);
  return HR_OK;
}

const hr_kernel delta_step_kernel = {
    .size = sizeof(hr_kernel),
    .name = "delta_step",
    .op = "delta_step",
    .build = plan_step,
};
