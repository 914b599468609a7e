#include "kernels/paged_prefill/checks.h"
#include "kernels/paged_prefill/paged_prefill.h"
#include "kernels/paged_prefill/splits.h"
#include "kernels/paged_prefill/wgmma_params.h"
#include "kernels/wgmma_attention/plan.h"

extern const shape_set paged_wgmma_shapes;

enum { SWIZZLED_ROWS = 8, TENSOR_MAP_BYTES = 128 };

static bool check_cache(const hr_paged_prefill_problem *p, hr_reason *reason) {
  const hr_dtype cached = p->k_cache.dtype;
  if (cached == p->q.dtype || cached == HR_E4M3) return true;
  hr_refuse(reason, HR_UNSUPPORTED, "the cache is %s; it must be %s or e4m3", hr_dtype_name(cached),
            hr_dtype_name(p->q.dtype));
  return false;
}

/* A box lies in one page and one tile, and covers whole swizzle patterns. */
static int box_rows_of(const hr_paged_prefill_problem *p, int keys) {
  const int64_t both = p->k_cache.shape[1] | keys, rows = both & -both;
  hr_reason ignored;
  const bool mappable = p->k_cache.dtype != HR_E4M3 && p->k_cache.shape[0] > 0 &&
                        plan_check_mappable(&p->k_cache, "k_cache", &ignored) &&
                        plan_check_mappable(&p->v_cache, "v_cache", &ignored);
  return mappable && rows >= SWIZZLED_ROWS ? (int)rows : 0;
}

/* Its coordinates are channel, slot, head and page. Without boxes, zeros stand in, unread. */
static void add_cache_map(hr_launch *launch, const hr_tensor *cache, int box_rows) {
  if (box_rows == 0) {
    hr_launch_add(launch, (char[TENSOR_MAP_BYTES]){0}, TENSOR_MAP_BYTES);
    return;
  }
  const hr_tensor_map map = {
      .data = cache->data,
      .dtype = cache->dtype,
      .rank = 4,
      .dims = {cache->shape[3], cache->shape[1], cache->shape[2], cache->shape[0]},
      .stride_bytes = {plan_map_stride(cache, 1), plan_map_stride(cache, 2),
                       plan_map_stride(cache, 0)},
      .box = {64, box_rows, 1, 1},
      .swizzle_bytes = 128,
  };
  hr_launch_add_tensor_map(launch, &map);
}

static paged_wgmma_params params_of(const hr_paged_prefill_problem *p, int keys) {
  const int64_t kv_heads = p->k_cache.shape[2];
  return (paged_wgmma_params){
      .consumers = {.out = plan_view(&p->out, 2),
                    .lse = plan_view(&p->lse, 2),
                    .tree_mask = plan_view(&p->tree_mask, 1),
                    .options = paged_prefill_options(p),
                    .pack = plan_divisor(p->q.shape[1] / kv_heads),
                    .v_dim = p->v_cache.shape[3],
                    .v_scale = p->v_scale},
      .q = plan_view(&p->q, 2),
      .k = plan_view(&p->k_cache, 3),
      .v = plan_view(&p->v_cache, 3),
      .page_table = plan_view(&p->page_table, 1),
      .search = slot_search_of(p->cu_seqlens_q.data, p->batch),
      .kv_lens = p->kv_lens.data,
      .kv_heads = plan_divisor(kv_heads),
      .page_size = plan_divisor(p->k_cache.shape[1]),
      .head_dim = p->q.shape[2],
      .e4m3 = p->k_cache.dtype == HR_E4M3,
      .box_rows = box_rows_of(p, keys),
  };
}

/* Numbers the pieces. False if there are too many. */
static bool cut_into_pieces(const hr_paged_prefill_problem *p, const tile_shape *shape,
                            const hr_limits *limits, paged_wgmma_params *params,
                            hr_reason *reason) {
  const uint32_t rows = p->q.shape[0] * params->consumers.pack.value;
  const paged_tiling tiling = {shape->rows, shape->keys,
                               first_slot(p->batch, rows - 1, shape->rows)};
  const int64_t tiles = tiling.slots * params->kv_heads.value;
  if (!plan_check_count(tiles, "tiles of queries", reason)) return false;
  const paged_splits splits = paged_choose_splits(p, tiling, limits);
  params->pieces = tiles * splits.count;
  params->slots = plan_divisor(tiling.slots);
  params->splits = splits.count;
  params->split_keys = splits.keys;
  return plan_check_count(tiles * splits.count, "splits of tiles", reason);
}

hr_status paged_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_paged_prefill_problem *p = problem;
  if (!plan_check_hopper(limits, reason) || !paged_prefill_check(p, limits, reason) ||
      !check_cache(p, reason)) {
    return HR_UNSUPPORTED;
  }
  const shape_request request = {
      self->data, p->q.shape[2], p->v_cache.shape[3], p->max_q_len, wgmma_attention_shape_bytes, p};
  const tile_shape *shape = NULL;
  const hr_image *image = NULL;
  const hr_status status =
      shape_choose(&paged_wgmma_shapes, &request, limits, &shape, &image, reason);
  if (status != HR_OK || p->batch == 0 || p->q.shape[0] == 0) return status;

  paged_wgmma_params params = params_of(p, shape->keys);
  params.counter = workspace;
  if (!cut_into_pieces(p, shape, limits, &params, reason)) return HR_UNSUPPORTED;
  const uint32_t blocks = plan_min(params.pieces, limits->multiprocessors);
  merge_setup merge;
  if (!wgmma_attention_set_workspace(&params.consumers, &p->q, params.splits,
                                     blocks < params.pieces, workspace, &merge, plan, reason)) {
    return HR_UNSUPPORTED;
  }
  hr_builder_set_tile(plan, "%dx%d, d%d, %s, %d split%s", shape->rows, shape->keys, shape->head_dim,
                      params.box_rows ? "TMA" : "row copies", params.splits,
                      params.splits == 1 ? "" : "s");
  const char *entry = p->q.dtype == HR_BF16 ? "paged_wgmma_bf16" : "paged_wgmma_f16";
  hr_launch *launch = hr_builder_add(plan, image, entry, blocks, shape->warps * 32,
                                     wgmma_attention_shape_bytes(shape, p));
  add_cache_map(launch, &p->k_cache, params.box_rows);
  add_cache_map(launch, &p->v_cache, params.box_rows);
  hr_launch_add(launch, &params, sizeof params);
  return merge_add(&merge, limits, plan, reason);
}

const hr_kernel paged_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "paged_wgmma",
    .op = "paged_prefill",
    .priority = 1,
    .build = paged_wgmma_plan,
};
