#include "kernels/prefill/prefill_plan.h"

static const double MOST_PADDING = 1.04;

static double padding_of(int64_t length, int tile) {
  return (double)(plan_ceil_div(length, tile) * tile) / (double)length;
}

/* What a shape's `from_rows` is compared with. A size's first shape may be a larger one, which is a
 * little faster but wastes more at its edges. Under a mask every row has such an edge, and only
 * many keys make up for it. Without one, shorter lengths may fit the tile. */
static int length_for_tiles(const shape_set *set, const hr_prefill_problem *p) {
  const int length = (int)plan_min(p->max_q_len, p->max_kv_len);
  /* A query sees as many keys in a window as, on average, in a causal sequence twice as long. */
  if (p->options.window > 0) return (int)plan_min(length, 2LL * p->options.window);
  const tile_shape *first = set->shapes;
  while (first->name && (first->head_dim < p->q.shape[2] || first->v_dim < p->v.shape[2])) first++;
  if (p->options.causal || length == 0 || !first->name) return length;
  const double padding =
      padding_of(p->max_q_len, first->rows) * padding_of(p->max_kv_len, first->keys);
  return padding <= MOST_PADDING ? INT32_MAX : length;
}

hr_status prefill_set_up(const hr_kernel *self, const shape_set *set,
                         int (*shared_bytes)(const tile_shape *, const void *),
                         const hr_prefill_problem *p, const hr_limits *limits, prefill_setup *setup,
                         hr_builder *plan, hr_reason *reason) {
  if (!plan_check_prefill(p, limits, reason)) return HR_UNSUPPORTED;
  const shape_request request = {
      self->data, p->q.shape[2], p->v.shape[2], length_for_tiles(set, p), shared_bytes, p};
  const hr_status status =
      shape_choose(set, &request, limits, &setup->shape, &setup->image, reason);
  if (status == HR_UNSUPPORTED) return status;
  const tile_shape *shape = setup->shape;
  const int64_t q_heads = p->q.shape[1], tiles = plan_ceil_div(p->max_q_len, shape->rows);
  setup->tiles = plan_product(p->batch * tiles, q_heads);
  if (!plan_check_count(setup->tiles, "tiles of queries", reason)) return HR_UNSUPPORTED;
  setup->shared_bytes = shared_bytes(shape, p);
  setup->params = (prefill_params){
      .q = plan_view(&p->q, 2),
      .k = plan_view(&p->k, 2),
      .v = plan_view(&p->v, 2),
      .out = plan_view(&p->out, 2),
      .lse = plan_view(&p->lse, 2),
      .cu_seqlens_q = p->cu_seqlens_q.data,
      .cu_seqlens_k = p->cu_seqlens_k.data,
      .options = plan_score_options(&p->options, 1),
      .tiles = plan_divisor(plan_max(tiles, 1)),
      .q_heads = plan_divisor(q_heads),
      .group = plan_divisor(q_heads / p->k.shape[1]),
      .head_dim = request.head_dim,
      .v_dim = request.v_dim,
  };
  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps", shape->rows, shape->keys, shape->head_dim,
                      shape->warps);
  return status;
}
