#include "harness/cases/ops/attention/paged.h"

const char *const paged_metadata_keys[] = {"k_scale", "v_scale", NULL};

double paged_metadata_value(const workload *self, int index) {
  return index == 0 ? paged_state_of(self)->k_scale : paged_state_of(self)->v_scale;
}

static bool check_sequence(const safetensors_entry *table, const safetensors_entry *cache,
                           int64_t sequence, int32_t kv_len, diagnostic *error) {
  const int64_t columns = table->shape[1];
  const int64_t page_size = cache->shape[1];
  if (kv_len < 0 || pages_for(kv_len, page_size) > columns) {
    return bad_input(error,
                     "kv_lens[%ld] is %d; the page table holds from 0 to %ld pages of %ld keys",
                     sequence, kv_len, columns, page_size);
  }
  const int32_t *pages = (const int32_t *)table->data + sequence * columns;
  for (int64_t i = 0; i < pages_for(kv_len, page_size); i++) {
    if (pages[i] >= 0 && pages[i] < cache->shape[0]) continue;
    return bad_input(error, "page_table[%ld, %ld] is %d; the cache has %ld pages", sequence, i,
                     pages[i], cache->shape[0]);
  }
  return true;
}

static int32_t *copy_of(workload *self, const safetensors_entry *entry) {
  int32_t *copy = workload_calloc(self, 1, safetensors_bytes(entry));
  return copy ? memcpy(copy, entry->data, safetensors_bytes(entry)) : NULL;
}

static bool read_sequences(workload *self, const safetensors_entry *table,
                           const safetensors_entry *lens, const safetensors_entry *cache,
                           diagnostic *error) {
  const int64_t batch = case_get(&self->spec, BATCH);
  if (lens->count != batch || table->shape[0] != batch) {
    return bad_input(error, "kv_lens and page_table need a row for each of q's %ld sequences",
                     batch);
  }
  if (cache->count == 0) return bad_input(error, "tensor '%s' is empty", cache->name);
  const int32_t *kv_lens = lens->data;
  case_set(&self->spec, KV_LEN, 0);
  for (int64_t i = 0; i < batch; i++) {
    if (!check_sequence(table, cache, i, kv_lens[i], error)) return false;
    if (kv_lens[i] > case_get(&self->spec, KV_LEN)) case_set(&self->spec, KV_LEN, kv_lens[i]);
    if (kv_lens[i] != kv_lens[0]) case_set(&self->spec, RAGGED, true);
  }
  paged_state *state = paged_state_of(self);
  state->kv_lens = copy_of(self, lens);
  state->page_table = copy_of(self, table);
  return (state->kv_lens && state->page_table) || out_of_memory(error);
}

bool paged_read_scale(const safetensors *file, const char *name, double otherwise, double *scale,
                      diagnostic *error) {
  const axis scale_range = {.name = name, .kind = AXIS_REAL, .min = 1e-12, .max = 1e12};
  const char *text = safetensors_metadata(file, name);
  *scale = otherwise;
  return !text || axis_parse(&scale_range, text, scale, error) || failed_at(error, "metadata");
}

bool paged_read_cache(workload *self, const safetensors *file, const safetensors_entry *q,
                      const safetensors_entry *cache, bool shared_cache, int64_t *table_columns,
                      diagnostic *error) {
  const safetensors_entry *table = case_file_integers(file, "page_table", 2, error);
  const safetensors_entry *lens = table ? case_file_integers(file, "kv_lens", 1, error) : NULL;
  if (!lens) return false;
  test_case *spec = &self->spec;
  paged_state *state = paged_state_of(self);
  case_set(spec, PAGE_SIZE, (double)cache->shape[1]);
  if (!attention_read_axes(file, q, spec, error) ||
      !case_file_set_dtype(cache, spec, KV_DTYPE, error) ||
      !case_file_set_axis(file, spec, SPLITS, error) ||
      !read_sequences(self, table, lens, cache, error) ||
      !paged_read_scale(file, "k_scale", 1, &state->k_scale, error) ||
      !paged_read_scale(file, "v_scale", shared_cache ? state->k_scale : 1, &state->v_scale,
                        error) ||
      !case_complete(spec, error)) {
    return false;
  }
  /* Set last: a file's sequences may be short, or share pages, and so need a smaller pool. */
  case_set(spec, POOL_PAGES, (double)cache->shape[0]);
  *table_columns = table->shape[1];
  return true;
}

bool paged_describe_file(workload *self, const safetensors *file, const safetensors_entry *cache,
                         bool shared_cache, diagnostic *error) {
  const safetensors_entry *q = case_file_tensor(file, "q", 4, error);
  if (!q) return false;
  case_set(&self->spec, BATCH, (double)q->shape[0]);
  case_set(&self->spec, Q_LEN, (double)q->shape[1]);
  int64_t table_columns = 0;
  if (!paged_read_cache(self, file, q, cache, shared_cache, &table_columns, error)) return false;
  paged_declare(self, shared_cache, table_columns);
  return true;
}
