#include "harness/cases/ops/sparse_mla/sparse.h"
#include "harness/cases/tensor/view.h"

/* It is declared with its one head, which ranks replicate. Returns a slot's bytes. */
static int64_t declare_cache(workload *self) {
  const test_case *spec = &self->spec;
  const bool packed = sparse_is_packed(spec);
  const int64_t pages = case_get(spec, POOL_PAGES), page_size = case_get(spec, PAGE_SIZE);
  const int64_t width = packed ? HR_PACKED_BYTES : case_get(spec, HEAD_DIM);
  paged_state *sequences = paged_state_of(self);
  const hr_tensor_spec cache = {.name = "kv_cache",
                                .index = TENSOR_K,
                                .dtype = packed ? HR_U8 : (hr_dtype)case_get(spec, KV_DTYPE),
                                .rank = 4,
                                .shape = {pages, page_size, 1, width},
                                .sharding = latent_heads_axis.sharding,
                                .head_axis = 2,
                                .file_rank = 3,
                                .file_shape = {pages, page_size, width},
                                .live_rows = sequences->touched_pages,
                                .live_row_count = sequences->touched_count};
  workload_add(self, &cache);
  const int64_t slot_bytes = width * hr_dtype_bytes(cache.dtype);
  sequences->cache = (op_kv_cache){1, pages * page_size * slot_bytes};
  return slot_bytes;
}

void sparse_declare(workload *self) {
  const test_case *spec = &self->spec;
  const sparse_state *state = sparse_state_of(self);
  const int64_t tokens = sparse_tokens(spec), topk = case_get(spec, TOPK);
  const hr_tensor_spec q = {.name = "q",
                            .index = TENSOR_Q,
                            .dtype = (hr_dtype)case_get(spec, DTYPE),
                            .rank = 3,
                            .shape = {tokens, case_get(spec, Q_HEADS), case_get(spec, HEAD_DIM)},
                            .sharding = q_heads_axis.sharding,
                            .head_axis = 1};
  workload_add(self, &q);
  const int64_t slot_bytes = declare_cache(self);
  attention_declare_rest(self, &q);
  workload_add(self, &(hr_tensor_spec){.name = "indices",
                                       .index = TENSOR_INDICES,
                                       .dtype = HR_I32,
                                       .rank = 2,
                                       .shape = {tokens, topk},
                                       .contents = state->indices});
  for (int64_t token = 0; token < tokens; token++)
    attention_count_work(self, 1, state->indices ? state->counts[token] : topk, slot_bytes);
  self->bytes += (double)(tokens * topk) * sizeof(int32_t);
}

void sparse_bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  hr_sparse_mla_problem bound = {.size = sizeof bound,
                                 .splits = (int32_t)case_get(&self->spec, SPLITS),
                                 .k_scale = (float)paged_state_of(self)->k_scale,
                                 .q = views[TENSOR_Q],
                                 .kv_cache = views[TENSOR_K],
                                 .indices = views[TENSOR_INDICES],
                                 .out = views[TENSOR_OUT],
                                 .lse = views[TENSOR_LSE],
                                 .options = attention_bind_options(self, views)};
  hr_tensor *cache = &bound.kv_cache;
  cache->rank = 3;
  cache->shape[2] = cache->shape[3];
  cache->stride[2] = cache->stride[3];
  OP_STORE_PROBLEM(problem, bound);
}

attention_batch sparse_host_batch(const workload *self) {
  const test_case *spec = &self->spec;
  const sparse_state *state = sparse_state_of(self);
  hr_tensor views[SPARSE_TENSOR_COUNT];
  workload_views(self, NULL, views);
  attention_batch batch = {
      .sequences = (int32_t)sparse_tokens(spec),
      .q_heads = (int32_t)case_get(spec, Q_HEADS),
      .kv_heads = 1,
      .head_dim = (int32_t)case_get(spec, HEAD_DIM),
      .v_dim = (int32_t)case_get(spec, V_DIM),
      .q = views[TENSOR_Q],
      .k = views[TENSOR_K],
      .v = views[TENSOR_K],
      .out = views[TENSOR_OUT],
      .lse = views[TENSOR_LSE],
      .k_scale = (float)state->sequences.k_scale,
      .v_scale = (float)state->sequences.k_scale,
      .options = attention_bind_options(self, views),
      .cu_seqlens_q = state->token_ends,
      .kv_lens = state->counts,
      .page_table = view_dense(state->selected, HR_I32, 2, views[TENSOR_INDICES].shape),
      .lists_slots = true};
  batch.k.shape[3] = batch.head_dim;
  batch.v.shape[3] = batch.v_dim;
  return batch;
}
