#include <inttypes.h>

#include "kernels/common/shapes.h"
#include "kernels/decode/split_plan.h"
#include "kernels/mla/mla.h"
#include "kernels/mla/params.h"

extern const shape_set mla_wgmma_shapes;

enum { LEAST_BOX_ROWS = 8 }; /* one pattern of the swizzle */

static int shared_bytes(const tile_shape *shape, const void *problem) {
  (void)problem;
  return mla_wgmma_shared_bytes(shape->head_dim, shape->rows, shape->keys, shape->stages);
}

static bool check_cache(const hr_tensor *cache, hr_reason *reason) {
  if (hr_dtype_is_fp8(cache->dtype)) {
    hr_refuse(reason, HR_UNSUPPORTED, "the cache is %s; it must be f16 or bf16",
              hr_dtype_name(cache->dtype));
    return false;
  }
  if (cache->shape[1] % LEAST_BOX_ROWS) {
    hr_refuse(reason, HR_UNSUPPORTED, "page_size is %" PRId64 "; it must be a multiple of %d",
              cache->shape[1], LEAST_BOX_ROWS);
    return false;
  }
  return plan_check_mappable(cache, "the cache", reason);
}

/* Its coordinates are channel, slot, head and page. */
static hr_tensor_map cache_map(const hr_tensor *cache, int box_rows) {
  return (hr_tensor_map){
      .data = cache->data,
      .dtype = cache->dtype,
      .rank = 4,
      .dims = {cache->shape[3], cache->shape[1], cache->shape[2], plan_max(cache->shape[0], 1)},
      .stride_bytes = {plan_map_stride(cache, 1), plan_map_stride(cache, 2),
                       plan_map_stride(cache, 0)},
      .box = {64, box_rows, 1, 1},
      .swizzle_bytes = 128,
  };
}

hr_status mla_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                         hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_decode_problem *p = problem;
  if (!plan_check_hopper(limits, reason) || !split_check(p, true, limits, reason) ||
      !check_cache(&p->k_cache, reason)) {
    return HR_UNSUPPORTED;
  }
  const shape_request request = {self->data,    p->q.shape[3], p->v_cache.shape[3],
                                 split_rows(p), shared_bytes,  p};
  const tile_shape *shape = NULL;
  const hr_image *image = NULL;
  const hr_status status =
      shape_choose(&mla_wgmma_shapes, &request, limits, &shape, &image, reason);
  if (status == HR_UNSUPPORTED) return status;
  split_setup setup;
  const split_tiling tiling = {shape->rows, shape->keys, 1, true};
  if (!split_set_up(p, tiling, limits, workspace, &setup, plan, reason)) return HR_UNSUPPORTED;
  if (status != HR_OK || setup.blocks == 0) return status;

  const int64_t page_size = p->k_cache.shape[1];
  setup.params.box_rows = plan_min(page_size & -page_size, shape->keys);
  const int shares = setup.params.shares;
  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps, %s %d", shape->rows, shape->keys,
                      shape->head_dim, shape->warps, shares ? "shares" : "splits",
                      shares ? shares : (int)setup.params.splits.value);
  const char *entry = p->q.dtype == HR_BF16 ? "mla_wgmma_bf16" : "mla_wgmma_f16";
  hr_launch *launch =
      hr_builder_add(plan, image, entry, setup.blocks, shape->warps * 32, shared_bytes(shape, p));
  const hr_tensor_map map = cache_map(&p->k_cache, setup.params.box_rows);
  hr_launch_add_tensor_map(launch, &map);
  hr_launch_add(launch, &setup.params, sizeof setup.params);
  return merge_add(&setup.merge, limits, plan, reason);
}

const hr_kernel mla_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "mla_wgmma",
    .op = "mla_decode",
    .priority = 1,
    .build = mla_wgmma_plan,
};
