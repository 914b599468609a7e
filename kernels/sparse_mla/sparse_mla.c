/* Both kernels are planned as a decode in which each token is a sequence of `topk` keys. */
#include "kernels/sparse_mla/sparse_mla.h"

#include <inttypes.h>

#include "kernels/api/hr_sparse_attention.h"
#include "kernels/common/shapes.h"
#include "kernels/decode/split_plan.h"
#include "kernels/mla/params.h"
#include "kernels/sparse_mla/params.h"

extern const shape_set sparse_mla_mma_shapes, sparse_mla_wgmma_shapes;

enum { TILE_OVERRUN = 4096 }; /* kernels count a little past the last index, in 32 bits */

static bool is_packed(const hr_sparse_mla_problem *p) { return p->kv_cache.dtype == HR_U8; }
static bool is_fp8(const hr_sparse_mla_problem *p) {
  return hr_dtype_bytes(p->kv_cache.dtype) == 1;
}

static bool check_cache(const hr_sparse_mla_problem *p, hr_reason *reason) {
  const hr_tensor *cache = &p->kv_cache;
  const int64_t head_dim = p->q.shape[2];
  const hr_dtype dtype = is_packed(p) || cache->dtype == HR_E4M3 ? cache->dtype : p->q.dtype;
  if (!plan_check_tensor(cache, "kv_cache", dtype, 3, 16, reason)) return false;
  if (is_packed(p) && (p->q.dtype != HR_BF16 || head_dim != HR_PACKED_CHANNELS ||
                       cache->shape[2] != HR_PACKED_BYTES)) {
    hr_refuse(reason, HR_UNSUPPORTED, "a packed cache has slots of %d bytes, for a bf16 q of %d",
              HR_PACKED_BYTES, HR_PACKED_CHANNELS);
    return false;
  }
  if (is_fp8(p) && head_dim % 16) {
    hr_refuse(reason, HR_UNSUPPORTED,
              "head_dim is %" PRId64 "; with an e4m3 cache it must be a multiple of 16", head_dim);
    return false;
  }
  return plan_check_count(cache->shape[1], "slots in a page", reason);
}

/* The tensor with an axis of size 1 before `axis`. */
static hr_tensor with_axis(const hr_tensor *tensor, int axis) {
  hr_tensor more = *tensor;
  more.rank++;
  for (int i = axis; i < tensor->rank; i++) {
    more.shape[i + 1] = tensor->shape[i];
    more.stride[i + 1] = tensor->stride[i];
  }
  more.shape[axis] = 1;
  more.stride[axis] = 0;
  return more;
}

static bool as_decode(const hr_sparse_mla_problem *p, const hr_limits *limits,
                      hr_decode_problem *decode, hr_reason *reason) {
  if (!plan_check_dtype(p->q.dtype, limits, reason) ||
      !plan_check_tensor(&p->q, "q", p->q.dtype, 3, 16, reason) || !check_cache(p, reason) ||
      !plan_check_tensor(&p->indices, "indices", HR_I32, 2, 4, reason) ||
      !plan_check_tensor(&p->out, "out", p->q.dtype, 3, 16, reason) ||
      !plan_check_tensor(&p->lse, "lse", HR_F32, 2, 4, reason) ||
      !plan_check_count(p->indices.shape[1] + TILE_OVERRUN, "indices, with padding", reason)) {
    return false;
  }
  *decode = (hr_decode_problem){
      .max_kv_len = p->indices.shape[1],
      .splits = p->splits,
      .k_scale = p->k_scale,
      .v_scale = p->k_scale,
      .q = with_axis(&p->q, 1),
      .k_cache = with_axis(&p->kv_cache, 2),
      .v_cache = with_axis(&p->kv_cache, 2),
      .page_table = p->indices,
      .out = with_axis(&p->out, 1),
      .lse = with_axis(&p->lse, 1),
      .options = {.scale = p->options.scale,
                  .softcap = p->options.softcap,
                  .sinks = p->options.sinks},
  };
  decode->v_cache.shape[3] = p->out.shape[2];
  return plan_check_attention(&decode->q, &decode->k_cache, &decode->v_cache, &decode->options,
                              reason);
}

typedef struct {
  const hr_sparse_mla_problem *problem;
  const hr_limits *limits;
  const shape_set *shapes;
  int (*shared_bytes)(const tile_shape *shape, const void *job);
  const char *entry;
  bool takes_packed_flag; /* as a second argument */
} sparse_job;

static hr_status build(const sparse_job *job, const char *variant, hr_address workspace,
                       hr_builder *plan, hr_reason *reason) {
  const hr_sparse_mla_problem *p = job->problem;
  hr_decode_problem decode;
  if (!as_decode(p, job->limits, &decode, reason)) return HR_UNSUPPORTED;
  const shape_request request = {variant,       p->q.shape[2],     p->out.shape[2],
                                 p->q.shape[1], job->shared_bytes, job};
  const tile_shape *shape = NULL;
  const hr_image *image = NULL;
  const hr_status status = shape_choose(job->shapes, &request, job->limits, &shape, &image, reason);
  if (status == HR_UNSUPPORTED) return status;
  split_setup setup;
  const split_tiling tiling = {.rows = shape->rows, .keys = shape->keys, .resident = 1};
  if (!split_set_up(&decode, tiling, job->limits, workspace, &setup, plan, reason)) {
    return HR_UNSUPPORTED;
  }
  if (status != HR_OK || setup.blocks == 0) return status;

  hr_builder_set_tile(plan, "%dx%d, d%d, %d warps, splits %u", shape->rows, shape->keys,
                      shape->head_dim, shape->warps, setup.params.splits.value);
  hr_launch *launch = hr_builder_add(plan, image, job->entry, setup.blocks, shape->warps * 32,
                                     job->shared_bytes(shape, job));
  hr_launch_add(launch, &setup.params, sizeof setup.params);
  if (job->takes_packed_flag) hr_launch_add(launch, &(int32_t){is_packed(p)}, sizeof(int32_t));
  return merge_add(&setup.merge, job->limits, plan, reason);
}

static int portable_shared_bytes(const tile_shape *shape, const void *data) {
  const sparse_job *job = data;
  const int raw_bytes = sparse_raw_bytes(shape->head_dim, job->problem->q.dtype == HR_BF16);
  return sparse_shared_bytes(shape->keys, shape->head_dim, shape->warps,
                             job->limits->cp_async ? shape->stages : 1,
                             is_fp8(job->problem) ? raw_bytes : 0);
}

hr_status sparse_mla_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                              hr_address workspace, hr_builder *plan, hr_reason *reason) {
  static const char *const entries[2][2] = {{"sparse_mla_mma_f16", "sparse_mla_mma_f16_fp8"},
                                            {"sparse_mla_mma_bf16", "sparse_mla_mma_bf16_fp8"}};
  const hr_sparse_mla_problem *p = problem;
  const char *entry = entries[p->q.dtype == HR_BF16][is_fp8(p)];
  const sparse_job job = {p, limits, &sparse_mla_mma_shapes, portable_shared_bytes, entry, true};
  return build(&job, self->data, workspace, plan, reason);
}

static int hopper_shared_bytes(const tile_shape *shape, const void *job) {
  (void)job;
  return mla_wgmma_shared_bytes(shape->head_dim, shape->rows, shape->keys, shape->stages);
}

hr_status sparse_mla_wgmma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                                hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_sparse_mla_problem *p = problem;
  if (!plan_check_hopper(limits, reason)) return HR_UNSUPPORTED;
  if (is_fp8(p) && !is_packed(p)) {
    return hr_refuse(reason, HR_UNSUPPORTED, "the cache is %s; it must be f16, bf16 or packed",
                     hr_dtype_name(p->kv_cache.dtype));
  }
  const char *entry = is_packed(p)            ? "sparse_mla_wgmma_packed"
                      : p->q.dtype == HR_BF16 ? "sparse_mla_wgmma_bf16"
                                              : "sparse_mla_wgmma_f16";
  const sparse_job job = {p, limits, &sparse_mla_wgmma_shapes, hopper_shared_bytes, entry, false};
  return build(&job, self->data, workspace, plan, reason);
}

const hr_kernel sparse_mla_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "sparse_mla_mma",
    .op = "sparse_mla",
    .build = sparse_mla_mma_plan,
};

const hr_kernel sparse_mla_wgmma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "sparse_mla_wgmma",
    .op = "sparse_mla",
    .priority = 1,
    .build = sparse_mla_wgmma_plan,
};
