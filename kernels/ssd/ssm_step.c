#include "kernels/common/images.h"
#include "kernels/ssd/ssd.h"
#include "kernels/ssd/ssm_plan.h"

extern const image_set ssm_step_images;

enum { LANE_COLUMNS = 8, WARP = 32 };

static hr_status plan_step(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)self;
  (void)workspace;
  const hr_ssm_problem *p = problem;
  if (!ssm_plan_check(p, limits, reason) ||
      !plan_check_tensor(&p->initial_state, "state", HR_F32, 4, 16, reason)) {
    return HR_UNSUPPORTED;
  }
  step_params params = {.tensors = ssm_plan_tensors(p)};
  while (LANE_COLUMNS << params.team_shift < params.tensors.state_dim) params.team_shift++;
  const int64_t lanes = p->x.shape[2] / STEP_ROWS << params.team_shift; /* for one head */
  const int64_t tiles = plan_ceil_div(lanes, STEP_MAX_THREADS);
  const int threads = (int)plan_ceil_div(lanes, tiles * WARP) * WARP;
  const int64_t blocks = plan_product(p->batch * tiles, p->x.shape[1]);
  if (!plan_check_count(blocks, "blocks", reason)) return HR_UNSUPPORTED;
  params.tiles = plan_divisor(tiles);

  const hr_image *image = NULL;
  const hr_status status = image_find(&ssm_step_images, "step", limits, &image, reason);
  if (status != HR_OK || blocks == 0) return status;
  hr_builder_set_tile(plan, "%dx%d, %d threads", (threads >> params.team_shift) * STEP_ROWS,
                      LANE_COLUMNS << params.team_shift, threads);
  const char *entry = p->x.dtype == HR_BF16 ? "ssm_step_bf16" : "ssm_step_f16";
  hr_launch_add(hr_builder_add(plan, image, entry, blocks, threads, STEP_SHARED_BYTES), &params,
                sizeof params);
  return HR_OK;
}

const hr_kernel ssm_step_kernel = {
    .size = sizeof(hr_kernel),
    .name = "ssm_step",
    .op = "ssm_step",
    .build = plan_step,
};
