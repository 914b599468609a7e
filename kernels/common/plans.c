#include "kernels/common/plans.h"

#include <inttypes.h>
#include <math.h>

int64_t plan_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

fast_divisor plan_divisor(int64_t value) {
  uint32_t shift = 31;
  while ((INT64_C(1) << (shift - 31)) < value) shift++;
  return (fast_divisor){value, plan_ceil_div(INT64_C(1) << shift, value), shift};
}

tensor_view plan_view(const hr_tensor *tensor, int dims) {
  tensor_view view = {.data = tensor->data};
  for (int i = 0; i < dims; i++) view.stride[i] = tensor->stride[i] * hr_dtype_bytes(tensor->dtype);
  return view;
}

/* The first outer dimension whose stride is no multiple of `bytes`, or -1. */
static int misaligned_dim(const hr_tensor *tensor, int bytes) {
  for (int i = 0; i < tensor->rank - 1; i++) {
    if (tensor->shape[i] > 1 && tensor->stride[i] * hr_dtype_bytes(tensor->dtype) % bytes) return i;
  }
  return -1;
}

bool plan_is_aligned(const hr_tensor *tensor, int bytes) {
  return tensor->data % bytes == 0 && misaligned_dim(tensor, bytes) < 0;
}

#define REFUSE(...) (hr_refuse(reason, HR_UNSUPPORTED, __VA_ARGS__), false)

bool plan_check_tensor(const hr_tensor *tensor, const char *name, hr_dtype dtype, int rank,
                       int bytes, hr_reason *reason) {
  if (tensor->dtype != dtype || tensor->rank != rank) {
    return REFUSE("%s is %s with %d dimensions; it must be %s with %d", name,
                  hr_dtype_name(tensor->dtype), tensor->rank, hr_dtype_name(dtype), rank);
  }
  if (tensor->shape[rank - 1] > 1 && tensor->stride[rank - 1] != 1) {
    return REFUSE("%s has an innermost stride of %" PRId64 "; it must be 1", name,
                  tensor->stride[rank - 1]);
  }
  if (tensor->data % bytes) {
    return REFUSE("%s starts %d bytes past a multiple of %d; it must be aligned", name,
                  (int)(tensor->data % bytes), bytes);
  }
  const int dim = misaligned_dim(tensor, bytes);
  return dim < 0 ||
         REFUSE("%s has a stride of %" PRId64 " bytes in dimension %d; it must be a multiple of %d",
                name, tensor->stride[dim] * hr_dtype_bytes(dtype), dim, bytes);
}

bool plan_check_dtype(hr_dtype dtype, const hr_limits *limits, hr_reason *reason) {
  if (dtype == HR_BF16 && !limits->bf16_mma) {
    return REFUSE("bf16 needs the tensor cores of compute capability 8.0; this is %d.%d",
                  limits->cc / 10, limits->cc % 10);
  }
  return dtype == HR_F16 || dtype == HR_BF16 ||
         REFUSE("the dtype is %s; it must be f16 or bf16", hr_dtype_name(dtype));
}

bool plan_check_count(int64_t count, const char *what, hr_reason *reason) {
  return count <= INT32_MAX ||
         REFUSE("needs %" PRId64 " %s; the limit is %d", count, what, INT32_MAX);
}

bool plan_check_hopper(const hr_limits *limits, hr_reason *reason) {
  return (limits->wgmma && limits->tma) ||
         REFUSE("needs the wgmma of compute capability 9.0; this is %d.%d", limits->cc / 10,
                limits->cc % 10);
}

static bool check_channels(const char *name, int64_t channels, hr_reason *reason) {
  if (channels <= 0 || channels % 8) {
    return REFUSE("%s is %" PRId64 "; it must be a multiple of 8", name, channels);
  }
  return plan_check_count(channels, "channels", reason);
}

static bool check_per_head(const hr_tensor *tensor, const char *name, hr_reason *reason) {
  return !hr_present(tensor) || plan_check_tensor(tensor, name, HR_F32, 1, 4, reason);
}

bool plan_check_attention(const hr_tensor *q, const hr_tensor *k, const hr_tensor *v,
                          const hr_attention_options *options, hr_reason *reason) {
  const int rank = q->rank;
  if (rank < 2 || k->rank != rank || v->rank != rank) return REFUSE("q, k and v differ in rank");
  const int64_t q_heads = q->shape[rank - 2], kv_heads = k->shape[rank - 2];
  if (q_heads < 1 || kv_heads < 1 || q_heads % kv_heads) {
    return REFUSE("%" PRId64 " KV heads do not divide %" PRId64 " query heads", kv_heads, q_heads);
  }
  return plan_check_count(q_heads, "heads", reason) &&
         check_channels("head_dim", q->shape[rank - 1], reason) &&
         check_channels("v_dim", v->shape[rank - 1], reason) &&
         check_per_head(&options->sinks, "sinks", reason) &&
         check_per_head(&options->alibi_slopes, "alibi_slopes", reason);
}

/* The quick form of tanh is within 2^-21. Up to this cap, that is an eighth of f16's rounding unit
 * in a logit. Larger caps need small values of tanh to full precision. */
static const float LARGEST_QUICK_CAP = 128;

/* Kernels count a little past the last key, in 32 bits. */
enum { TILE_OVERRUN = 4096 };

bool plan_check_prefill(const hr_prefill_problem *p, const hr_limits *limits, hr_reason *reason) {
  const hr_dtype dtype = p->q.dtype;
  return plan_check_dtype(dtype, limits, reason) &&
         plan_check_attention(&p->q, &p->k, &p->v, &p->options, reason) &&
         plan_check_tensor(&p->q, "q", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->k, "k", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->v, "v", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->out, "out", dtype, 3, 16, reason) &&
         plan_check_tensor(&p->lse, "lse", HR_F32, 2, 4, reason) &&
         plan_check_tensor(&p->cu_seqlens_q, "cu_seqlens_q", HR_I32, 1, 4, reason) &&
         plan_check_tensor(&p->cu_seqlens_k, "cu_seqlens_k", HR_I32, 1, 4, reason) &&
         plan_check_count(plan_max(p->q.shape[0], p->k.shape[0]) + TILE_OVERRUN,
                          "tokens, with padding", reason);
}

score_options plan_score_options(const hr_attention_options *options, float k_scale) {
  const double scale = (double)options->scale * k_scale;
  const bool capped = options->softcap != 0, alibi = hr_present(&options->alibi_slopes);
  const bool quick = capped && fabsf(options->softcap) <= LARGEST_QUICK_CAP;
  /* Folding needs the largest score to give the largest logit, and logits so small that the
   * rounding of their peak cannot overflow a weight. */
  const bool folded = !capped && !alibi && scale > 1e-30 && scale <= 16;
  return (score_options){
      .alibi_slopes = alibi ? options->alibi_slopes.data : 0,
      .sinks = hr_present(&options->sinks) ? options->sinks.data : 0,
      .multiplier = folded ? scale * M_LOG2E : 1,
      .before_cap = capped ? scale / options->softcap : 0,
      .after_cap = (capped && scale != 0 ? options->softcap : scale) * M_LOG2E,
      .cap_exponent = quick ? 2 * M_LOG2E * scale / options->softcap : 0,
      .rewritten = !folded,
      .causal = options->causal,
      .behind = options->window > 0 ? options->window - 1 : INT32_MAX,
  };
}

uint64_t plan_map_stride(const hr_tensor *tensor, int dim) {
  const int64_t row = tensor->shape[tensor->rank - 1];
  return (tensor->shape[dim] > 1 ? tensor->stride[dim] : row) * hr_dtype_bytes(tensor->dtype);
}

bool plan_check_mappable(const hr_tensor *tensor, const char *name, hr_reason *reason) {
  for (int dim = 0; dim < tensor->rank - 1; dim++) {
    const uint64_t stride = plan_map_stride(tensor, dim);
    if (stride == 0 || stride >> 40) {
      return REFUSE("%s has a stride of %" PRId64 " bytes; TMA takes 16 to 2^40 - 16", name,
                    (int64_t)stride);
    }
    if (!plan_check_count(tensor->shape[dim], "rows in a tensor map", reason)) return false;
  }
  return true;
}

hr_tensor_map plan_token_map(const hr_tensor *tensor, int rows) {
  const uint64_t head_stride = plan_map_stride(tensor, 1);
  return (hr_tensor_map){
      .data = tensor->data,
      .dtype = tensor->dtype,
      .rank = 4,
      .dims = {tensor->shape[2], tensor->shape[0], tensor->shape[1], 1},
      .stride_bytes = {plan_map_stride(tensor, 0), head_stride, head_stride},
      .box = {64, rows, 1, 1},
      .swizzle_bytes = 128,
  };
}

hr_tensor_map plan_tile_map(const hr_tensor *tensor, int rows) {
  hr_tensor_map map = plan_token_map(tensor, rows);
  map.dims[1] = rows;
  map.dims[3] = tensor->shape[0];
  map.stride_bytes[2] = map.stride_bytes[0];
  return map;
}
