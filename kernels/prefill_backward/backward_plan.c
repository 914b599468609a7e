#include "kernels/prefill_backward/backward_plan.h"

extern const image_set backward_prepare_images, backward_finish_images;

/* A block has at least this many steps, over which to spread its loads of K and V and its stores.
 */
enum { LEAST_STEPS = 8 };

typedef struct {
  int64_t query_tiles, key_tiles; /* in the longest sequence */
  int64_t part_heads, parts, section_units;
  int64_t slots, row_blocks, main_blocks, part_blocks;
} work_split;

static bool check(const hr_prefill_backward_problem *p, const hr_limits *limits,
                  hr_reason *reason) {
  const hr_dtype dtype = p->forward->q.dtype;
  return plan_check_prefill(p->forward, limits, reason) &&
         plan_check_tensor(&p->dout, "dout", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->dq, "dq", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->dk, "dk", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->dv, "dv", dtype, 3, 16, reason) &&
         (!hr_present(&p->forward->options.sinks) ||
          plan_check_tensor(&p->dsinks, "dsinks", HR_F32, 1, 4, reason));
}

/* A block takes a whole group of heads, unless that leaves fewer than the two blocks for each
 * multiprocessor which it takes to even out a causal mask. */
static int64_t part_heads_of(const hr_prefill_problem *p, const tile_shape *shape,
                             const work_split *split, const hr_limits *limits) {
  const int64_t kv_heads = p->k.shape[1], group = p->q.shape[1] / kv_heads;
  const int64_t key_tiles =
      plan_min(p->batch * split->key_tiles, p->k.shape[0] / shape->keys + p->batch);
  const int64_t parts =
      plan_ceil_div(2 * (int64_t)limits->multiprocessors, plan_max(key_tiles * kv_heads, 1));
  const int64_t least = plan_ceil_div(LEAST_STEPS, split->query_tiles);
  return plan_min(plan_max(plan_ceil_div(group, plan_max(parts, 1)), least), group);
}

static work_split split_of(const hr_prefill_problem *p, const tile_shape *shape,
                           const hr_limits *limits) {
  const int64_t q_heads = p->q.shape[1], kv_heads = p->k.shape[1];
  work_split split = {
      /* With no queries, one empty tile still clears the ticket and the sinks' gradient. */
      .query_tiles = plan_max(plan_ceil_div(p->max_q_len, shape->rows), 1),
      .key_tiles = plan_ceil_div(p->max_kv_len, shape->keys),
      .slots = plan_product(p->q.shape[0] / shape->rows + p->batch, q_heads),
  };
  split.row_blocks = plan_product(p->batch * split.query_tiles, q_heads);
  split.part_heads = part_heads_of(p, shape, &split, limits);
  split.parts = plan_ceil_div(q_heads / kv_heads, split.part_heads);
  if (split.parts > 1) {
    split.part_blocks = plan_ceil_div(p->k.shape[0], BACKWARD_ROW_WARPS) * kv_heads;
  }

  /* A section's Q, dO and sums of dQ should fit half of the L2 cache. */
  const int64_t units = plan_max(p->batch * kv_heads * split.parts, 1);
  const int64_t head_bytes =
      split.query_tiles * shape->rows * (6 * shape->head_dim + 2 * shape->v_dim);
  const int64_t fitting = plan_max(limits->l2_bytes / 2 / head_bytes / split.part_heads, 1);
  const int64_t sections = plan_ceil_div(units, fitting);
  split.section_units = plan_ceil_div(units, sections);
  split.main_blocks = plan_product(sections * split.section_units, split.key_tiles);
  return split;
}

/* Returns the next `bytes` of the workspace, whose free part starts at `*end`. */
static hr_address take(hr_address *end, int64_t bytes) {
  const hr_address start = *end;
  *end += plan_ceil_div(bytes, 256) * 256;
  return start;
}

static tensor_view take_parts(hr_address *end, const hr_tensor *whole, int64_t parts) {
  if (parts == 1) return (tensor_view){0};
  const int64_t row = 4 * whole->shape[2], token = row * parts * whole->shape[1];
  return (tensor_view){take(end, token * whole->shape[0]), {token, row * parts, row}};
}

static backward_workspace lay_out(const hr_prefill_problem *p, const tile_shape *shape,
                                  const work_split *split, hr_address *end) {
  const int64_t sink_tiles = hr_present(&p->options.sinks) ? split->row_blocks : 0;
  backward_workspace work;
  work.ticket = take(end, 4);
  work.turns = take(end, split->slots * BACKWARD_TURNS * 4);
  work.row_terms = take(end, split->slots * 2 * shape->rows * 4);
  work.dq_sums = take(end, split->slots * shape->rows * shape->head_dim * 4);
  work.sink_parts = take(end, sink_tiles * BACKWARD_ROW_WARPS * 4);
  work.dk_parts = take_parts(end, &p->k, split->parts);
  work.dv_parts = take_parts(end, &p->v, split->parts);
  return work;
}

static backward_params params_of(const hr_prefill_backward_problem *p, const tile_shape *shape,
                                 const work_split *split) {
  const hr_prefill_problem *f = p->forward;
  return (backward_params){
      .q = plan_view(&f->q, 2),
      .k = plan_view(&f->k, 2),
      .v = plan_view(&f->v, 2),
      .out = plan_view(&f->out, 2),
      .lse = plan_view(&f->lse, 2),
      .dout = plan_view(&p->dout, 2),
      .dq = plan_view(&p->dq, 2),
      .dk = plan_view(&p->dk, 2),
      .dv = plan_view(&p->dv, 2),
      .cu_seqlens_q = f->cu_seqlens_q.data,
      .cu_seqlens_k = f->cu_seqlens_k.data,
      .dsinks = p->dsinks.data,
      .options = plan_score_options(&f->options, 1),
      .scale = f->options.scale,
      .head_dim = f->q.shape[2],
      .v_dim = f->v.shape[2],
      .batch = f->batch,
      .deterministic = p->deterministic,
      .group = f->q.shape[1] / f->k.shape[1],
      .q_heads = plan_divisor(f->q.shape[1]),
      .kv_heads = plan_divisor(f->k.shape[1]),
      .rows = shape->rows,
      .channels = shape->head_dim,
      .query_tiles = plan_divisor(split->query_tiles),
      .parts = plan_divisor(split->parts),
      .part_heads = split->part_heads,
      .section_units = plan_divisor(split->section_units),
      .section_blocks = plan_divisor(plan_max(split->section_units * split->key_tiles, 1)),
  };
}

static void add_small(hr_builder *plan, const hr_image *image, const char *entry, int64_t blocks,
                      int warps, const backward_params *params) {
  if (blocks == 0) return;
  hr_launch_add(hr_builder_add(plan, image, entry, blocks, 32 * warps, 0), params, sizeof *params);
}

hr_status backward_plan(const backward_kernel *kernel, const char *variant,
                        const hr_prefill_backward_problem *problem, const hr_limits *limits,
                        hr_address workspace, hr_builder *plan, hr_reason *reason) {
  if (!check(problem, limits, reason)) return HR_UNSUPPORTED;
  const hr_prefill_problem *p = problem->forward;
  const shape_request request = {variant,      p->q.shape[2],        p->v.shape[2],
                                 p->max_q_len, kernel->shared_bytes, problem};
  const tile_shape *shape = NULL;
  const hr_image *main = NULL, *prepare = NULL, *finish = NULL;
  hr_status status = shape_choose(kernel->shapes, &request, limits, &shape, &main, reason);
  if (status == HR_UNSUPPORTED) return status;
  const work_split split = split_of(p, shape, limits);
  if (!plan_check_count(plan_max(split.slots, split.row_blocks), "tiles of queries", reason) ||
      !plan_check_count(plan_max(split.main_blocks, split.part_blocks), "tiles of keys", reason)) {
    return HR_UNSUPPORTED;
  }
  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps, %d of %d heads", shape->rows, shape->keys,
                      shape->head_dim, shape->warps, (int)split.part_heads,
                      (int)(p->q.shape[1] / p->k.shape[1]));
  if (status == HR_OK)
    status = image_find(&backward_prepare_images, "prepare", limits, &prepare, reason);
  if (status == HR_OK)
    status = image_find(&backward_finish_images, "finish", limits, &finish, reason);
  if (status != HR_OK) return status;

  backward_params params = params_of(problem, shape, &split);
  params.sums_by_lane = kernel->sums_by_lane;
  hr_address end = workspace;
  params.work = lay_out(p, shape, &split, &end);
  hr_builder_set_workspace(plan, end - workspace, 0);

  const bool bf16 = p->q.dtype == HR_BF16;
  add_small(plan, prepare, bf16 ? "backward_prepare_bf16" : "backward_prepare_f16",
            split.row_blocks, BACKWARD_ROW_WARPS, &params);
  if (split.main_blocks > 0) {
    hr_launch *launch =
        hr_builder_add(plan, main, bf16 ? kernel->bf16_entry : kernel->f16_entry, split.main_blocks,
                       shape->warps * 32, kernel->shared_bytes(shape, problem));
    if (kernel->add_maps) kernel->add_maps(launch, problem, shape);
    hr_launch_add(launch, &params, sizeof params);
  }
  add_small(plan, finish, bf16 ? "backward_round_dq_bf16" : "backward_round_dq_f16",
            split.row_blocks, BACKWARD_ROW_WARPS, &params);
  add_small(plan, finish, bf16 ? "backward_add_parts_bf16" : "backward_add_parts_f16",
            split.part_blocks, BACKWARD_ROW_WARPS, &params);
  add_small(plan, finish, "backward_add_sinks", hr_present(&p->options.sinks) ? p->q.shape[1] : 0,
            1, &params);
  return HR_OK;
}
