/* How many new tokens each sequence has, and the trees that they form. */
#include "harness/base/random.h"
#include "harness/cases/ops/paged_prefill/paged_prefill.h"

enum { SEQUENCE_WITHOUT_QUERIES = 5, MOST_SIBLINGS = 4, ODD_ROW_PERIOD = 16 };

/* In a ragged batch the first sequence has the longest chunk, and every third is a single token. */
static int32_t q_len_of(const workload *self, int32_t sequence) {
  const int64_t longest = case_get(&self->spec, Q_LEN);
  const int32_t kv_len = paged_state_of(self)->kv_lens[sequence];
  if (!case_get(&self->spec, RAGGED) || sequence == 0) return (int32_t)longest;
  const int64_t most = longest < kv_len ? longest : kv_len;
  if (most == 0 || sequence == SEQUENCE_WITHOUT_QUERIES) return 0;
  if (sequence % 3 == 1) return 1;
  return (int32_t)(1 + random_below(workload_seed(self, TENSOR_QUERY_ENDS), sequence, most));
}

/* A token sees itself and what its parent sees. The parent is one of the few tokens before it, so
 * most have siblings. A mask need not be a tree, so some rows see a later token, and some no new
 * one. Any value but 0 means seen. Columns past the length hold 1, which a kernel must ignore. */
static void grow_tree(uint64_t seed, uint8_t *rows, int64_t columns, int32_t q_len) {
  for (int32_t token = 0; token < q_len; token++) {
    uint8_t *row = rows + token * columns;
    const int64_t parent = token - 1 - random_below(seed, token, MOST_SIBLINGS);
    if (parent >= 0) memcpy(row, rows + parent * columns, token);
    memset(row + q_len, 1, columns - q_len);
    row[token] = token % 3 == 2 ? 0x80 : 1;
    if (token % ODD_ROW_PERIOD == 5) row[q_len - 1] = 1;
    if (token % ODD_ROW_PERIOD == 11) memset(row, 0, q_len);
  }
}

static bool make_trees(workload *self) {
  paged_prefill_state *state = paged_prefill_state_of(self);
  const int64_t batch = case_get(&self->spec, BATCH);
  const int64_t columns = state->tree_columns = case_get(&self->spec, Q_LEN);
  const int32_t *ends = state->ends;
  uint8_t *mask = workload_calloc(self, ends[batch] * columns + 1, 1);
  for (int64_t i = 0; mask && i < batch; i++) {
    grow_tree(random_bits(workload_seed(self, TENSOR_TREE_MASK), i), mask + ends[i] * columns,
              columns, ends[i + 1] - ends[i]);
  }
  state->tree_mask = mask;
  return mask;
}

bool paged_prefill_make_queries(workload *self) {
  const int64_t batch = case_get(&self->spec, BATCH);
  int32_t *ends = workload_calloc(self, batch + 1, sizeof *ends);
  if (!ends) return false;
  for (int32_t i = 0; i < batch; i++) ends[i + 1] = ends[i] + q_len_of(self, i);
  paged_prefill_state_of(self)->ends = ends;
  return !case_get(&self->spec, TREE) || make_trees(self);
}

bool paged_prefill_read_tree(workload *self, const safetensors *file, diagnostic *error) {
  if (!case_get(&self->spec, TREE)) return true;
  paged_prefill_state *state = paged_prefill_state_of(self);
  const safetensors_entry *entry = case_file_tensor(file, "tree_mask", 2, error);
  if (!entry) return false;
  const int64_t tokens = state->ends[case_get(&self->spec, BATCH)];
  if (entry->type->hr_dtype != HR_U8 || entry->shape[0] != tokens ||
      entry->shape[1] < case_get(&self->spec, Q_LEN)) {
    return bad_input(error, "tree_mask must be U8, with %ld rows and at least %ld columns", tokens,
                     case_get(&self->spec, Q_LEN));
  }
  uint8_t *mask = workload_calloc(self, entry->count + 1, 1);
  if (!mask) return out_of_memory(error);
  state->tree_mask = memcpy(mask, entry->data, entry->count);
  state->tree_columns = entry->shape[1];
  return true;
}
