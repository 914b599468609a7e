/* In a replay file, each token is a sequence, and `kv_len` the most slots that one selects. */
#include "harness/cases/ops/sparse_mla/sparse.h"

static bool read_cache(workload *self, const safetensors *file, const safetensors_entry *cache,
                       diagnostic *error) {
  paged_state *sequences = paged_state_of(self);
  sequences->k_scale = 1;
  if (cache->count == 0) return bad_input(error, "tensor '%s' is empty", cache->name);
  case_set(&self->spec, PAGE_SIZE, (double)cache->shape[1]);
  if (cache->type->hr_dtype != HR_U8) {
    return case_file_set_dtype(cache, &self->spec, KV_DTYPE, error) &&
           paged_read_scale(file, "k_scale", 1, &sequences->k_scale, error);
  }
  case_set(&self->spec, KV_DTYPE, KV_PACKED);
  return !safetensors_metadata(file, "k_scale") ||
         bad_input(error, "a packed cache holds its own scales, and takes no k_scale");
}

static bool read_indices(workload *self, const safetensors_entry *entry, int64_t slots,
                         diagnostic *error) {
  const int32_t *indices = entry->data;
  for (int64_t i = 0; i < entry->count; i++) {
    if (indices[i] >= -1 && indices[i] < slots) continue;
    return bad_input(error,
                     "indices[%ld, %ld] is %d; it must be -1, or one of the pool's %ld slots",
                     i / entry->shape[1], i % entry->shape[1], indices[i], slots);
  }
  sparse_state *state = sparse_state_of(self);
  state->indices = workload_calloc(self, entry->count, sizeof *indices);
  if (!state->indices) return out_of_memory(error);
  memcpy(state->indices, indices, safetensors_bytes(entry));
  if (!sparse_list_selected(self)) return out_of_memory(error);
  for (int64_t token = 0; token < entry->shape[0]; token++) {
    const int32_t count = state->counts[token];
    if (count > case_get(&self->spec, KV_LEN)) case_set(&self->spec, KV_LEN, count);
    if (count != state->counts[0]) case_set(&self->spec, RAGGED, true);
  }
  return true;
}

bool sparse_describe_file(workload *self, const safetensors *file, diagnostic *error) {
  const safetensors_entry *q = case_file_tensor(file, "q", 3, error);
  const safetensors_entry *cache = q ? case_file_tensor(file, "kv_cache", 3, error) : NULL;
  const safetensors_entry *indices = cache ? case_file_integers(file, "indices", 2, error) : NULL;
  if (!indices) return false;
  if (indices->shape[0] != q->shape[0])
    return bad_input(error, "indices needs a row for each of q's %ld tokens", q->shape[0]);
  test_case *spec = &self->spec;
  case_set(spec, BATCH, (double)q->shape[0]);
  case_set(spec, TOPK, (double)indices->shape[1]);
  /* Counted once the case is complete: tokens share slots, and so need a smaller pool. */
  case_set(spec, KV_LEN, 0);
  case_set(spec, POOL_PAGES, (double)cache->shape[0]);
  /* A wider q is rounded to the only type that a packed cache goes with. */
  if (cache->type->hr_dtype == HR_U8 && q->type->bytes > 2) case_set(spec, DTYPE, HR_BF16);
  if (!attention_read_axes(file, q, spec, error) || !read_cache(self, file, cache, error) ||
      !case_file_set_axis(file, spec, V_DIM, error) ||
      !case_file_set_axis(file, spec, SPLITS, error) || !case_complete(spec, error) ||
      (indices->data && !read_indices(self, indices, cache->shape[0] * cache->shape[1], error))) {
    return false;
  }
  sparse_declare(self);
  return true;
}
