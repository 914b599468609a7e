#include "harness/cases/ops/paged_prefill/paged_prefill.h"

#include <math.h>

enum { MAX_TREE_BYTES = 1 << 28 };

static double holds_the_queries(const test_case *self) { return fmax(256, self->values[Q_LEN]); }

static const axis q_len_axis = {
    .name = "q_len", .fallback = 128, .max = MAX_LENGTH, .in_name = true};
static const axis kv_len_axis = {
    .name = "kv_len", .derive = holds_the_queries, .max = MAX_LENGTH, .in_name = true};
static const axis chunk_axis = {.name = "chunk", .max = INT32_MAX};
static const axis tree_axis = {.name = "tree", .kind = AXIS_BOOLEAN};

static const axis *const axes[] = {COMMON_AXES,     &head_dim_axis, &q_heads_axis, &kv_heads_axis,
                                   &v_dim_axis,     &q_len_axis,    &kv_len_axis,  OPTION_AXES,
                                   &page_size_axis, &kv_dtype_axis, &splits_axis,  &pool_pages_axis,
                                   &chunk_axis,     &tree_axis,     NULL};

static bool validate(const test_case *self, diagnostic *error) {
  const double *value = self->values;
  const double tokens = value[BATCH] * value[Q_LEN];
  const int masks = (value[WINDOW] > 0) + (value[CHUNK] > 0) + (value[TREE] > 0);
  if (masks > 1) return bad_input(error, "window, chunk and tree exclude one another");
  if (masks && !value[CAUSAL]) return bad_input(error, "a window, chunk or tree needs causal=true");
  if (value[TREE] && value[ALIBI]) return bad_input(error, "a tree has no positions for alibi");
  if (value[Q_LEN] > value[KV_LEN]) {
    return bad_input(error, "q_len=%.0f is more than kv_len=%.0f, which counts the new tokens too",
                     value[Q_LEN], value[KV_LEN]);
  }
  if (tokens > INT32_MAX) {
    return bad_input(error, "batch times q_len is %.0f tokens; cu_seqlens_q holds at most %d",
                     tokens, INT32_MAX);
  }
  if (value[TREE] && tokens * value[Q_LEN] > MAX_TREE_BYTES) {
    return bad_input(error, "the tree mask would have %.0f bytes; the limit is %d",
                     tokens * value[Q_LEN], MAX_TREE_BYTES);
  }
  return paged_validate_cache(self, error);
}

static void draw(test_case *self, op_dice *dice) {
  const int64_t kv_heads = op_roll(dice, 1, 3);
  const int64_t group = op_roll(dice, 1, op_roll(dice, 0, 7) ? 8 : 72);
  case_set(self, KV_HEADS, (double)kv_heads);
  case_set(self, Q_HEADS, (double)(kv_heads * group));
  paged_draw_cache_dtype(self, dice);
  paged_draw(self, dice, group > 8 ? 200 : 700);
  const int64_t longest = 1 + 1200 / (kv_heads * group * case_get(self, BATCH));
  const int64_t q_len = op_roll_length(dice, 1, longest < 300 ? longest : 300);
  case_set(self, Q_LEN, fmin((double)q_len, self->values[KV_LEN]));
  case_set(self, CAUSAL, op_roll(dice, 0, 5) > 0);
  attention_draw_dims(self, dice);
  attention_draw_options(self, dice);
  if (!case_get(self, CAUSAL) || case_is_given(self, WINDOW)) return;
  const int64_t mask = op_roll(dice, 0, 3);
  if (mask == 0) case_set(self, CHUNK, (double)op_roll_length(dice, 1, 300));
  if (mask == 1 && !case_get(self, ALIBI)) case_set(self, TREE, true);
}

/* The (query, key) pairs that the first `positions` queries see in their chunks. */
static double chunk_pairs(int64_t positions, int64_t chunk) {
  const int64_t rest = positions % chunk;
  return ((double)(positions - rest) * (double)(chunk + 1) + (double)rest * (double)(rest + 1)) / 2;
}

static double draft_pairs(const paged_prefill_state *state, int64_t first_token, int64_t q_len) {
  double pairs = 0;
  for (int64_t token = first_token; token < first_token + q_len; token++) {
    const uint8_t *row = state->tree_mask + token * state->tree_columns;
    for (int64_t i = 0; i < q_len; i++) pairs += row[i] != 0;
  }
  return pairs;
}

static void count_work(workload *self, int64_t sequence, int64_t key_bytes) {
  const paged_prefill_state *state = paged_prefill_state_of(self);
  const int64_t chunk = case_get(&self->spec, CHUNK), first = state->ends[sequence];
  const int64_t q_len = state->ends[sequence + 1] - first, kv_len = state->paged.kv_lens[sequence];
  const int64_t old = kv_len - q_len;
  if (q_len > 0 && chunk > 0) {
    attention_count_pairs(self, q_len, chunk_pairs(kv_len, chunk) - chunk_pairs(old, chunk),
                          (double)(q_len + old % chunk), key_bytes);
  } else if (q_len > 0 && state->tree_mask) {
    attention_count_pairs(self, q_len, (double)(q_len * old) + draft_pairs(state, first, q_len),
                          (double)kv_len, key_bytes);
  } else {
    attention_count_work(self, q_len, kv_len, key_bytes);
  }
}

static void declare(workload *self, int64_t table_columns) {
  const test_case *spec = &self->spec;
  const paged_prefill_state *state = paged_prefill_state_of(self);
  const int64_t batch = case_get(spec, BATCH), tokens = state->ends[batch];
  const hr_tensor_spec q = {
      .name = "q",
      .index = TENSOR_Q,
      .dtype = (hr_dtype)case_get(spec, DTYPE),
      .rank = 3,
      .shape = {tokens, case_get(spec, Q_HEADS), case_get(spec, HEAD_DIM)},
      .sharding = q_heads_axis.sharding,
      .head_axis = 1,
  };
  const int64_t key_bytes = paged_declare_with(self, &q, false, table_columns);
  workload_add(self, &(hr_tensor_spec){.name = "cu_seqlens_q",
                                       .index = TENSOR_QUERY_ENDS,
                                       .dtype = HR_I32,
                                       .rank = 1,
                                       .shape = {batch + 1},
                                       .contents = state->ends});
  if (state->tree_mask) {
    workload_add(self, &(hr_tensor_spec){.name = "tree_mask",
                                         .index = TENSOR_TREE_MASK,
                                         .dtype = HR_U8,
                                         .rank = 2,
                                         .shape = {tokens, state->tree_columns},
                                         .contents = state->tree_mask});
  }
  for (int64_t i = 0; i < batch; i++) count_work(self, i, key_bytes);
}

static bool describe(workload *self) {
  if (!paged_make_sequences(self, false) || !paged_prefill_make_queries(self)) return false;
  declare(self, paged_table_columns(&self->spec));
  return true;
}

static bool check_lengths(const workload *self, diagnostic *error) {
  const paged_prefill_state *state = paged_prefill_state_of(self);
  for (int64_t i = 0; i < case_get(&self->spec, BATCH); i++) {
    const int32_t q_len = state->ends[i + 1] - state->ends[i];
    if (q_len <= state->paged.kv_lens[i]) continue;
    return bad_input(error, "sequence %ld has %d queries but kv_lens, which counts them too, is %d",
                     i, q_len, state->paged.kv_lens[i]);
  }
  return true;
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  test_case *spec = &self->spec;
  const safetensors_entry *q = case_file_tensor(file, "q", 3, error);
  const safetensors_entry *k = q ? case_file_tensor(file, "k_cache", 4, error) : NULL;
  const safetensors_entry *v = k ? case_file_tensor(file, "v_cache", 4, error) : NULL;
  const safetensors_entry *ends = v ? case_file_integers(file, "cu_seqlens_q", 1, error) : NULL;
  int64_t longest = 0;
  if (!ends || !case_file_cumulative_lengths(
                   ends, q->shape[0], self, &paged_prefill_state_of(self)->ends, &longest, error)) {
    return false;
  }
  case_set(spec, BATCH, (double)(ends->count - 1));
  case_set(spec, Q_LEN, (double)longest);
  case_set(spec, KV_HEADS, (double)k->shape[2]);
  case_set(spec, V_DIM, (double)v->shape[3]);
  case_set(spec, TREE, safetensors_find(file, "tree_mask") != NULL);
  int64_t table_columns = 0;
  if (!case_file_set_axis(file, spec, CHUNK, error) ||
      !paged_read_cache(self, file, q, k, false, &table_columns, error) ||
      !check_lengths(self, error) || !paged_prefill_read_tree(self, file, error)) {
    return false;
  }
  declare(self, table_columns);
  return true;
}

static hr_paged_prefill_problem problem_of(const workload *self, const hr_tensor *views) {
  const test_case *spec = &self->spec;
  const paged_prefill_state *state = paged_prefill_state_of(self);
  return (hr_paged_prefill_problem){
      .size = sizeof(hr_paged_prefill_problem),
      .batch = (int32_t)case_get(spec, BATCH),
      .max_q_len = (int32_t)case_get(spec, Q_LEN),
      .max_kv_len = (int32_t)case_get(spec, KV_LEN),
      .splits = (int32_t)case_get(spec, SPLITS),
      .chunk = (int32_t)case_get(spec, CHUNK),
      .k_scale = (float)state->paged.k_scale,
      .v_scale = (float)state->paged.v_scale,
      .q = views[TENSOR_Q],
      .cu_seqlens_q = views[TENSOR_QUERY_ENDS],
      .k_cache = views[TENSOR_K],
      .v_cache = views[TENSOR_V],
      .page_table = views[TENSOR_PAGE_TABLE],
      .kv_lens = views[TENSOR_KV_LENS],
      .tree_mask = views[TENSOR_TREE_MASK],
      .out = views[TENSOR_OUT],
      .lse = views[TENSOR_LSE],
      .host_cu_seqlens_q = state->ends,
      .host_kv_lens = state->paged.kv_lens,
      .options = attention_bind_options(self, views),
  };
}

static void bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const hr_paged_prefill_problem bound = problem_of(self, views);
  OP_STORE_PROBLEM(problem, bound);
}

static attention_batch host_batch(const workload *self) {
  hr_tensor views[PAGED_PREFILL_TENSOR_COUNT];
  workload_views(self, NULL, views);
  const hr_paged_prefill_problem problem = problem_of(self, views);
  return attention_batch_of_paged_prefill(&problem);
}

static bool generate(const workload *self) {
  const attention_batch batch = host_batch(self);
  return attention_generate(self, &batch);
}

static bool judge(const workload *self, const judge_request *request, verdict *answer) {
  const attention_batch batch = host_batch(self);
  return attention_judge(self, &batch, request, answer);
}

const op paged_prefill_op = {
    .name = "paged_prefill",
    .axes = axes,
    .tensor_count = PAGED_PREFILL_TENSOR_COUNT,
    .state_bytes = sizeof(paged_prefill_state),
    .metadata_keys = paged_metadata_keys,
    .metadata_value = paged_metadata_value,
    .validate = validate,
    .append_name = attention_append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = generate,
    .bind = bind,
    .judge = judge,
    .kv_cache = paged_kv_cache,
};
