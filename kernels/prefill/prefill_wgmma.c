#include <stdio.h>

#include "kernels/prefill/prefill.h"
#include "kernels/prefill/sharing.h"
#include "kernels/prefill/tma_plan.h"
#include "kernels/prefill/wgmma_params.h"
#include "kernels/wgmma_attention/plan.h"

extern const shape_set prefill_wgmma_shapes;

/* Its coordinates are channel, head, token and 0, so a box arrives in the order of a tile's rows.
 */
static hr_tensor_map packed_query_map(const hr_tensor *q, prefill_sharing sharing) {
  const uint64_t token_stride = plan_map_stride(q, 0);
  return (hr_tensor_map){
      .data = q->data,
      .dtype = q->dtype,
      .rank = 4,
      .dims = {q->shape[2], q->shape[1], q->shape[0], 1},
      .stride_bytes = {plan_map_stride(q, 1), token_stride, token_stride},
      .box = {64, sharing.pack, sharing.tokens, 1},
      .swizzle_bytes = 128,
  };
}

/* Also counts the setup's tiles again, as they are shared. */
static prefill_wgmma_params params_of(const hr_prefill_problem *p, prefill_sharing sharing,
                                      prefill_setup *setup) {
  prefill_params *base = &setup->params;
  const int shares = sharing.paired ? 2 : sharing.splits;
  const int tile_tokens = sharing.tokens * (sharing.paired ? 2 : 1);
  base->tiles = plan_divisor(plan_ceil_div(p->max_q_len, tile_tokens));
  base->q_heads = plan_divisor(base->q_heads.value / sharing.pack);
  base->group = plan_divisor(base->group.value / sharing.pack);
  setup->tiles =
      plan_product((int64_t)p->batch * base->q_heads.value, (int64_t)base->tiles.value * shares);
  return (prefill_wgmma_params){
      .tiles = *base,
      .consumers = {.out = base->out,
                    .lse = base->lse,
                    .options = base->options,
                    .pack = plan_divisor(sharing.pack),
                    .v_dim = base->v_dim,
                    .v_scale = 1,
                    .paired = sharing.paired,
                    .team = sharing.team},
      .shares = plan_divisor(shares),
      .tile_tokens = tile_tokens,
      .box_tokens = sharing.tokens,
      .box_rows = sharing.tokens * sharing.pack,
      .split_keys = sharing.split_keys,
  };
}

static void describe(const tile_shape *shape, prefill_sharing sharing, hr_builder *plan) {
  char heads[24] = "", blocks[32] = "";
  if (sharing.pack > 1) snprintf(heads, sizeof heads, ", %d heads", sharing.pack);
  if (sharing.paired) snprintf(blocks, sizeof blocks, ", pairs");
  if (sharing.splits > 1) {
    snprintf(blocks, sizeof blocks, ", %dx%d splits", sharing.splits / sharing.team, sharing.team);
  }
  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps%s%s", shape->rows, shape->keys, shape->head_dim,
                      shape->warps, heads, blocks);
}

hr_status prefill_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                             hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_prefill_problem *p = problem;
  if (!plan_check_hopper(limits, reason) || !prefill_check_mappable(p, reason)) {
    return HR_UNSUPPORTED;
  }
  prefill_setup setup;
  const hr_status status = prefill_set_up(self, &prefill_wgmma_shapes, wgmma_attention_shape_bytes,
                                          p, limits, &setup, plan, reason);
  if (status != HR_OK || setup.tiles == 0 || p->q.shape[0] == 0) return status;
  const prefill_sharing sharing = prefill_share(p, setup.shape, limits);
  prefill_wgmma_params params = params_of(p, sharing, &setup);
  if (!plan_check_count(setup.tiles, "tiles of queries", reason)) return HR_UNSUPPORTED;
  params.schedule = prefill_schedule_of(p, &setup, limits, workspace);
  describe(setup.shape, sharing, plan);

  const uint32_t cluster = sharing.paired ? 2 : sharing.team;
  const uint32_t blocks = plan_min(setup.tiles, limits->multiprocessors) / cluster * cluster;
  const bool claims = blocks < setup.tiles && !sharing.paired;
  merge_setup merge;
  if (!wgmma_attention_set_workspace(&params.consumers, &p->q, sharing.splits / sharing.team,
                                     claims, workspace, &merge, plan, reason)) {
    return HR_UNSUPPORTED;
  }
  const char *entry = p->q.dtype == HR_BF16 ? "prefill_wgmma_bf16" : "prefill_wgmma_f16";
  hr_launch *launch =
      hr_builder_add(plan, setup.image, entry, blocks, setup.shape->warps * 32, setup.shared_bytes);
  if (cluster > 1) {
    hr_builder_set_attributes(plan, launch, (hr_launch_attributes){.cluster = {cluster, 1, 1}});
  }
  const hr_tensor_map q_map = packed_query_map(&p->q, sharing);
  hr_launch_add_tensor_map(launch, &q_map);
  prefill_add_key_maps(launch, p, setup.shape->keys);
  hr_launch_add(launch, &params, sizeof params);
  return merge_add(&merge, limits, plan, reason);
}

const hr_kernel prefill_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "prefill_wgmma",
    .op = "prefill",
    .priority = 1,
    .build = prefill_wgmma_plan,
};
