#include "kernels/common/shapes.h"
#include "kernels/ssd/ssm_plan.h"
#include "kernels/ssd_backward/check.h"
#include "kernels/ssd_backward/params.h"
#include "kernels/ssd_backward/ssd_backward.h"

extern const image_set ssd_backward_prepare_images, ssd_backward_states_images,
    ssd_backward_channels_images, ssd_backward_columns_images, ssd_backward_steps_images;

enum { ALIGNMENT = 256, FEWEST_SET_HEADS = 2, MOST_SET_HEADS = 16, WAVES = 4 };

/* The heads of a set share C . B and the room for its gradient, so sets are as large as still
 * gives each multiprocessor several blocks. */
static int64_t set_heads(int64_t slots, int64_t heads, const hr_limits *limits) {
  const int64_t wanted = slots * heads / ((int64_t)WAVES * limits->multiprocessors);
  return plan_min(plan_max(wanted, FEWEST_SET_HEADS), MOST_SET_HEADS);
}

static backward_params params_of(const hr_ssd_backward_problem *p, int64_t slots,
                                 const hr_limits *limits) {
  const hr_ssm_problem *f = p->forward;
  const ssm_tensors forward = ssm_plan_tensors(f);
  const int64_t group = forward.group.value;
  const int64_t sets = plan_ceil_div(group, set_heads(slots, forward.heads.value, limits));
  return (backward_params){
      .forward = forward,
      .sides[READER] = {.channels = plan_view(&p->dout, 2),
                        .dchannels = ssm_plan_view(&p->dz, 2),
                        .columns = forward.c,
                        .dcolumns = plan_view(&p->dc, 2),
                        .first_state = forward.initial_state},
      .sides[WRITER] = {.channels = forward.x,
                        .dchannels = plan_view(&p->dx, 2),
                        .columns = forward.b,
                        .dcolumns = plan_view(&p->db, 2),
                        .first_state = ssm_plan_view(&p->dfinal_state, 3)},
      .dout = plan_view(&p->dout, 2),
      .ddt = plan_view(&p->ddt, 2),
      .dinitial_state = ssm_plan_view(&p->dinitial_state, 3),
      .cu_seqlens = f->cu_seqlens.data,
      .da = p->da.data,
      .dd = ssm_plan_view(&p->dd, 0).data,
      .ddt_bias = ssm_plan_view(&p->ddt_bias, 0).data,
      .channel_tiles = plan_divisor(plan_ceil_div(forward.head_dim, TILE)),
      .column_tiles = plan_divisor(plan_ceil_div(forward.state_dim, TILE)),
      .groups = plan_divisor(f->b.shape[1]),
      .vectors = plan_divisor(forward.head_dim / 8),
      .sets = plan_divisor(sets),
      .set_heads = (int32_t)plan_ceil_div(group, sets),
      .batch = f->batch,
      .slots = (int32_t)slots,
  };
}

/* Cuts a dense [outer, middle, inner] of items of `bytes` off the front of the workspace. */
static tensor_view carve(hr_address *cursor, int64_t outer, int64_t middle, int64_t inner,
                         int64_t bytes) {
  const tensor_view view = {*cursor, {middle * inner * bytes, inner * bytes, bytes}};
  *cursor += plan_ceil_div(outer * view.stride[0], ALIGNMENT) * ALIGNMENT;
  return view;
}

/* Returns the workspace's size. */
static uint64_t lay_out(backward_params *params, const hr_ssm_problem *f, hr_address workspace) {
  const int64_t slots = params->slots;
  const int64_t heads = f->x.shape[1];
  hr_address end = workspace;
  params->chunks = carve(&end, slots, 1, 2, sizeof(int32_t)).data;
  params->decays = carve(&end, slots, heads, 1, sizeof(chunk_decays));
  for (backward_side *side = params->sides; side < params->sides + 2; side++) {
    side->states = carve(&end, slots, heads, f->x.shape[2], 2 * f->b.shape[2]);
    side->units = carve(&end, f->x.dtype == HR_F16 ? slots : 0, heads, params->channel_tiles.value,
                        params->column_tiles.value * (int64_t)sizeof(float));
    side->pairs = carve(&end, slots, params->groups.value, params->sets.value, PAIRS_BYTES);
    side->sums = carve(&end, slots, heads, TILE, sizeof(token_sums));
  }
  if (hr_present(&f->z)) {
    params->sides[READER].channels = carve(&end, f->x.shape[0], heads, f->x.shape[2], 2);
  }
  return end - workspace;
}

typedef struct {
  const image_set *images;
  const char *module, *f16_entry, *bf16_entry;
  int64_t blocks;
  int threads, shared_bytes;
} launch_shape;

#define MODULE(name) \
  &ssd_backward_##name##_images, #name, "ssd_backward_" #name "_f16", "ssd_backward_" #name "_bf16"

static hr_status add_launch(const launch_shape *shape, const backward_params *params,
                            hr_dtype dtype, const hr_limits *limits, hr_builder *plan,
                            hr_reason *reason) {
  const hr_image *image = NULL;
  const hr_status status = image_find(shape->images, shape->module, limits, &image, reason);
  if (status != HR_OK || shape->blocks == 0) return status;
  if (!plan_check_count(shape->blocks, "blocks", reason)) return HR_UNSUPPORTED;
  const char *entry = dtype == HR_BF16 ? shape->bf16_entry : shape->f16_entry;
  hr_launch_add(
      hr_builder_add(plan, image, entry, shape->blocks, shape->threads, shape->shared_bytes),
      params, sizeof *params);
  return HR_OK;
}

static hr_status add_launches(const backward_params *p, hr_dtype dtype, const hr_limits *limits,
                              hr_builder *plan, hr_reason *reason) {
  const int64_t heads = p->forward.heads.value;
  const int64_t group_chunks = (int64_t)p->slots * p->groups.value;
  const int64_t side_tiles = 2 * (int64_t)p->column_tiles.value;
  const launch_shape shapes[] = {
      {MODULE(prepare), plan_ceil_div(p->slots * heads, TILE_THREADS / 32), TILE_THREADS, 0},
      {MODULE(states), p->batch * heads * p->channel_tiles.value * side_tiles, TILE_THREADS,
       pipeline_bytes(STATES_STAGES, limits->cp_async) + STATES_SCRATCH_BYTES},
      {MODULE(channels), group_chunks * p->sets.value, 2 * TILE_THREADS,
       pipeline_bytes(CHANNELS_STAGES, limits->cp_async)},
      {MODULE(columns), group_chunks * side_tiles, TILE_THREADS,
       pipeline_bytes(COLUMNS_STAGES, limits->cp_async)},
      {MODULE(steps), heads, STEPS_THREADS, STEPS_SHARED_BYTES},
  };
  hr_status status = HR_OK;
  for (size_t i = 0; status == HR_OK && i < sizeof shapes / sizeof *shapes; i++) {
    status = add_launch(&shapes[i], p, dtype, limits, plan, reason);
  }
  return status;
}

static hr_status plan_backward(const hr_kernel *self, const void *problem, const hr_limits *limits,
                               hr_address workspace, hr_builder *plan, hr_reason *reason) {
  (void)self;
  const hr_ssd_backward_problem *p = problem;
  if (!ssd_backward_check(p, limits, reason)) return HR_UNSUPPORTED;
  const hr_ssm_problem *f = p->forward;
  const int64_t slots = f->batch ? f->x.shape[0] / TILE + f->batch : 0;
  if (!plan_check_count(plan_product(slots + STEPS_THREADS, f->x.shape[1]), "chunks of all heads",
                        reason)) {
    return HR_UNSUPPORTED;
  }
  backward_params params = params_of(p, slots, limits);
  hr_builder_set_workspace(plan, lay_out(&params, f, workspace), 0);
  hr_builder_set_tile(plan, "%dx%d, %d head%s a block", TILE, TILE, params.set_heads,
                      params.set_heads > 1 ? "s" : "");
  return add_launches(&params, f->x.dtype, limits, plan, reason);
}

const hr_kernel ssd_backward_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "ssd_backward_mma",
    .op = "ssd_backward",
    .build = plan_backward,
};
