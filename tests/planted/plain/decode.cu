// Plain paged decode, for MLA too: one warp for each query and head. It takes the splits in turn,
// and merges each into the answer by its log-sum-exp.
#include "tests/planted/plain/support.cuh"

constexpr int MAX_V_DIM = 512;

__device__ int64_t query_row(const hr_tensor &tensor, int sequence, int query, int head) {
  return sequence * tensor.stride[0] + query * tensor.stride[1] + head * tensor.stride[2];
}

__device__ int64_t cache_row(const hr_tensor &cache, int page, int slot, int kv_head) {
  return page * cache.stride[0] + slot * cache.stride[1] + kv_head * cache.stride[2];
}

__global__ void decode(const hr_decode_problem p) {
  const int query = blockIdx.x, head = blockIdx.y, sequence = blockIdx.z;
  const int q_len = p.q.shape[1], head_dim = p.q.shape[3], v_dim = p.v_cache.shape[3];
  const int page_size = p.k_cache.shape[1], kv_heads = p.k_cache.shape[2];
  const int group = p.q.shape[2] / kv_heads, kv_head = head / group;
  const int *pages = &element<int>(p.page_table, sequence * p.page_table.stride[0]);
  const int kv_len = element<int>(p.kv_lens, sequence);

  const hr_attention_options &options = p.options;
  const int position = kv_len - q_len + query;
  const int first = options.window ? max(0, position - options.window + 1) : 0;
  const int visible = max(0, position + 1 - first), splits = max(1, p.splits);
  const int per_split = (visible + splits - 1) / splits;
  const int64_t q = query_row(p.q, sequence, query, head);
  const float slope = of_head(options.alibi_slopes, head, 0);

  __shared__ float sums[MAX_V_DIM], merged[MAX_V_DIM];
  for (int i = threadIdx.x; i < v_dim; i += LANES) merged[i] = 0;
  float merged_lse = of_head(options.sinks, head, -INFINITY);
  for (int split = 0; split < splits; split++) {
    const int begin = first + split * per_split, end = min(begin + per_split, first + visible);
    if (begin >= end) continue;
    for (int i = threadIdx.x; i < v_dim; i += LANES) sums[i] = 0;
    float largest = -INFINITY, total = 0;
    for (int key = begin; key < end; key++) {
      const int page = pages[key / page_size], slot = key % page_size;
      const int64_t k = cache_row(p.k_cache, page, slot, kv_head);
      const int64_t v = cache_row(p.v_cache, page, slot, kv_head);
      float dot = 0;
      for (int i = threadIdx.x; i < head_dim; i += LANES)
        dot += load(p.q, q + i) * load(p.k_cache, k + i);
      float score = options.scale * p.k_scale * sum_over_warp(dot);
      if (options.softcap) score = options.softcap * tanhf(score / options.softcap);
      score -= slope * (position - key);

      const float next = fmaxf(largest, score);
      const float shrink = expf(largest - next), weight = expf(score - next);
      for (int i = threadIdx.x; i < v_dim; i += LANES)
        sums[i] = sums[i] * shrink + weight * load(p.v_cache, v + i);
      total = total * shrink + weight;
      largest = next;
    }
    const float lse = largest + logf(total), top = fmaxf(merged_lse, lse);
    const float earlier = expf(merged_lse - top), own = expf(lse - top);
    for (int i = threadIdx.x; i < v_dim; i += LANES)
      merged[i] = (merged[i] * earlier + sums[i] / total * own) / (earlier + own);
    merged_lse = top + logf(earlier + own);
  }
  for (int i = threadIdx.x; i < v_dim; i += LANES)
    store(p.out, query_row(p.out, sequence, query, head) + i, merged[i] * p.v_scale);
  if (threadIdx.x == 0) element<float>(p.lse, query_row(p.lse, sequence, query, head)) = merged_lse;
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *,
                          hr_reason *reason) {
  const auto &p = *static_cast<const hr_decode_problem *>(problem);
  if (p.v_cache.shape[3] <= MAX_V_DIM) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED, "v_dim is over %d", MAX_V_DIM);
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address,
                         hr_stream stream, hr_reason *reason) {
  const auto &p = *static_cast<const hr_decode_problem *>(problem);
  decode<<<dim3(p.q.shape[1], p.q.shape[2], p.q.shape[0]), LANES, 0, cudaStream_t(stream)>>>(p);
  return launch_status(reason);
}
