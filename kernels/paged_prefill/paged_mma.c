#include "kernels/common/shapes.h"
#include "kernels/decode/split_plan.h"
#include "kernels/paged_prefill/checks.h"
#include "kernels/paged_prefill/mma_params.h"
#include "kernels/paged_prefill/paged_prefill.h"
#include "kernels/paged_prefill/splits.h"

extern const shape_set paged_mma_shapes;

static int shared_bytes(const tile_shape *shape, const hr_paged_prefill_problem *p, int stages) {
  const int stage = decode_stage_bytes(shape->keys, shape->head_dim, shape->v_dim,
                                       hr_dtype_bytes(p->k_cache.dtype));
  const int exchange =
      decode_exchange_bytes(paged_mma_warp_keys(shape->keys), shape->slices, shape->warps);
  /* At most half of the warps hand their results to the others. */
  return plan_max(stages * stage + exchange,
                  shape->warps / 2 * decode_handover_bytes(shape->v_dim, shape->slices));
}

static int least_shared_bytes(const tile_shape *shape, const void *problem) {
  return shared_bytes(shape, problem, 1);
}

/* A byte a channel makes room for twice the stages. Plain loads gain nothing from a second. */
static int stages_of(const tile_shape *shape, const hr_paged_prefill_problem *p,
                     const hr_limits *limits) {
  const int wanted = limits->cp_async ? shape->stages * 2 / hr_dtype_bytes(p->k_cache.dtype) : 1;
  int stages = plan_min(wanted, DECODE_MAX_STAGES);
  while (stages > 1 && shared_bytes(shape, p, stages) > limits->shared_per_block) stages--;
  return stages;
}

/* The kernel adds two counts of tokens: those before the sequence, and those within it. */
static tensor_view from_any_token(const hr_tensor *tokens, int dimensions) {
  const tensor_view view = plan_view(tokens, dimensions);
  return (tensor_view){view.data, {view.stride[0], view.stride[0], view.stride[1]}};
}

static paged_mma_params params_of(const hr_paged_prefill_problem *p) {
  const hr_decode_problem decode = paged_prefill_as_decode(p);
  paged_mma_params params = {.decode = split_params(&decode),
                             .tree_mask = from_any_token(&p->tree_mask, 1),
                             .search = slot_search_of(p->cu_seqlens_q.data, p->batch)};
  params.decode.q = from_any_token(&p->q, 2);
  params.decode.out = from_any_token(&p->out, 2);
  params.decode.lse = from_any_token(&p->lse, 2);
  params.decode.options = paged_prefill_options(p);
  return params;
}

/* To the merge, each token is a sequence of one. */
static bool set_up_merge(const hr_paged_prefill_problem *p, hr_address workspace,
                         decode_params *params, merge_setup *merge, hr_reason *reason) {
  const merge_job job = {.out = params->out,
                         .lse = params->lse,
                         .sequences = p->q.shape[0],
                         .q_len = 1,
                         .q_heads = p->q.shape[1],
                         .v_dim = params->v_dim,
                         .splits = params->splits.value,
                         .dtype = p->q.dtype};
  if (!merge_set_up(&job, workspace, merge, reason)) return false;
  params->partial_out = merge->partial_out;
  params->partial_lse = merge->partial_lse;
  params->partial_out.stride[1] = params->partial_out.stride[0];
  params->partial_lse.stride[1] = params->partial_lse.stride[0];
  return true;
}

/* Returns the number of blocks, or 0 if there are too many. */
static int64_t cut_into_blocks(const hr_paged_prefill_problem *p, const tile_shape *shape,
                               const hr_limits *limits, decode_params *params, hr_reason *reason) {
  const uint32_t rows = p->q.shape[0] * params->group.value;
  const paged_tiling tiling = {shape->rows, shape->keys,
                               first_slot(p->batch, rows - 1, shape->rows)};
  const int64_t tiles = tiling.slots * params->kv_heads.value;
  if (!plan_check_count(tiles, "tiles of queries", reason)) return 0;
  const paged_splits splits = paged_choose_splits(p, tiling, limits);
  params->row_tiles = plan_divisor(tiling.slots);
  params->splits = plan_divisor(splits.count);
  params->split_keys = splits.keys;
  return plan_check_count(tiles * splits.count, "blocks", reason) ? tiles * splits.count : 0;
}

hr_status paged_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                         hr_address workspace, hr_builder *plan, hr_reason *reason) {
  static const char *const entries[2][2] = {{"paged_mma_f16", "paged_mma_f16_fp8"},
                                            {"paged_mma_bf16", "paged_mma_bf16_fp8"}};
  const hr_paged_prefill_problem *p = problem;
  if (!paged_prefill_check(p, limits, reason)) return HR_UNSUPPORTED;
  const shape_request request = {self->data,   p->q.shape[2],      p->v_cache.shape[3],
                                 p->max_q_len, least_shared_bytes, p};
  const tile_shape *shape = NULL;
  const hr_image *image = NULL;
  const hr_status status =
      shape_choose(&paged_mma_shapes, &request, limits, &shape, &image, reason);
  if (status != HR_OK || p->batch == 0 || p->q.shape[0] == 0) return status;

  paged_mma_params params = params_of(p);
  const int stages = params.decode.stages = stages_of(shape, p, limits);
  const int64_t blocks = cut_into_blocks(p, shape, limits, &params.decode, reason);
  const uint32_t splits = params.decode.splits.value;
  merge_setup merge = {0};
  if (!blocks || (splits > 1 && !set_up_merge(p, workspace, &params.decode, &merge, reason))) {
    return HR_UNSUPPORTED;
  }
  hr_builder_set_workspace(plan, merge.bytes, 0);
  hr_builder_set_tile(plan, "%dx%d, d%d, stages %d, splits %u", shape->rows, shape->keys,
                      shape->head_dim, stages, splits);
  const char *entry = entries[p->q.dtype == HR_BF16][hr_dtype_is_fp8(p->k_cache.dtype)];
  hr_launch *launch =
      hr_builder_add(plan, image, entry, blocks, shape->warps * 32, shared_bytes(shape, p, stages));
  hr_launch_add(launch, &params, sizeof params);
  return merge_add(&merge, limits, plan, reason);
}

const hr_kernel paged_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "paged_mma",
    .op = "paged_prefill",
    .build = paged_mma_plan,
};
