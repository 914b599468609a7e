/* Each token selects `topk` of the keys that a causal decode would show it, or all if there are
 * fewer. The rest of its row is -1. */
#include "harness/base/random.h"
#include "harness/cases/ops/sparse_mla/sparse.h"

/* Moves a row's `count` selected slots, which lie at its start, round the -1s. */
static void place_gaps(const workload *self, int64_t token, uint64_t seed, int32_t *row,
                       int64_t count) {
  const int64_t topk = case_get(&self->spec, TOPK), pattern = case_get(&self->spec, INPUTS);
  const bool one_run = pattern == INPUTS_EDGES || pattern == INPUTS_SWEEP;
  const int64_t before = pattern == INPUTS_SWEEP ? count / 2 : token % 2 ? count : 0;
  const int64_t after = one_run ? count - before : 0;
  memmove(row + topk - after, row + count - after, after * sizeof *row);
  for (int64_t i = count - after; i < topk - after; i++) row[i] = -1;
  if (!one_run) page_table_shuffle(seed, row, topk);
}

static void draw_row(const workload *self, int64_t token, int32_t *row) {
  const test_case *spec = &self->spec;
  const paged_state *sequences = paged_state_of(self);
  const int64_t q_len = case_get(spec, Q_LEN), page_size = case_get(spec, PAGE_SIZE);
  const int64_t sequence = token / q_len, topk = case_get(spec, TOPK);
  const int64_t visible = sequences->kv_lens[sequence] - q_len + token % q_len + 1;
  const int64_t count = visible < 0 ? 0 : visible < topk ? visible : topk;
  const int32_t *pages = sequences->page_table + sequence * paged_table_columns(spec);
  const uint64_t seed = random_bits(workload_seed(self, SPARSE_TENSOR_COUNT), token);
  page_table_choose(seed, visible, count, row);
  for (int64_t i = 0; i < count; i++)
    row[i] = (int32_t)(pages[row[i] / page_size] * page_size + row[i] % page_size);
  page_table_shuffle(random_bits(seed, 0), row, count);
  place_gaps(self, token, random_bits(seed, 1), row, count);
}

bool sparse_draw_indices(workload *self) {
  const int64_t tokens = sparse_tokens(&self->spec), topk = case_get(&self->spec, TOPK);
  int32_t *indices = sparse_state_of(self)->indices =
      workload_calloc(self, tokens * topk, sizeof *indices);
  for (int64_t token = 0; indices && token < tokens; token++)
    draw_row(self, token, indices + token * topk);
  return indices;
}

bool sparse_list_selected(workload *self) {
  const int64_t tokens = sparse_tokens(&self->spec), topk = case_get(&self->spec, TOPK);
  sparse_state *state = sparse_state_of(self);
  state->selected = workload_calloc(self, tokens * topk, sizeof(int32_t));
  state->counts = workload_calloc(self, tokens, sizeof(int32_t));
  state->token_ends = workload_calloc(self, tokens + 1, sizeof(int32_t));
  if (!state->selected || !state->counts || !state->token_ends) return false;
  for (int64_t token = 0; token < tokens; token++) {
    state->token_ends[token + 1] = (int32_t)token + 1;
    for (int64_t i = token * topk; i < (token + 1) * topk; i++) {
      if (state->indices[i] >= 0)
        state->selected[token * topk + state->counts[token]++] = state->indices[i];
    }
  }
  return true;
}
