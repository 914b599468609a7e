#include "harness/cases/ops/attention/packed.h"

#include <math.h>

static packed_state *state_of(const workload *self) { return self->state; }

/* A ragged batch long enough to spare them has one sequence with no keys and one with no queries.
 */
enum { SEQUENCE_WITHOUT_KEYS = 2, SEQUENCE_WITHOUT_QUERIES = 3, BATCH_WITH_EMPTIES = 5 };

static double same_as_q_len(const test_case *self) { return self->values[Q_LEN]; }

const axis packed_q_len_axis = {
    .name = "q_len", .fallback = 128, .max = MAX_LENGTH, .in_name = true};
const axis packed_kv_len_axis = {
    .name = "kv_len", .derive = same_as_q_len, .max = MAX_LENGTH, .in_name = true};

bool packed_validate(const test_case *self, diagnostic *error) {
  const double tokens = self->values[BATCH] * fmax(self->values[Q_LEN], self->values[KV_LEN]);
  if (tokens > INT32_MAX) {
    return bad_input(error, "batch times length is %.0f tokens; cu_seqlens holds at most %d",
                     tokens, INT32_MAX);
  }
  return attention_validate(self, error);
}

void packed_draw(test_case *self, op_dice *dice) {
  const int64_t kv_heads = op_roll(dice, 1, 3);
  const int64_t group = op_roll(dice, 0, 1) ? 1 : op_roll(dice, 2, 7);
  const int64_t longest = kv_heads * group * case_get(self, BATCH) > 8 ? 80 : 300;
  case_set(self, KV_HEADS, (double)kv_heads);
  case_set(self, Q_HEADS, (double)(kv_heads * group));
  case_set(self, Q_LEN, (double)op_roll_length(dice, 1, longest));
  if (op_roll(dice, 0, 1)) case_set(self, KV_LEN, (double)op_roll_length(dice, 0, longest));
  case_set(self, CAUSAL, op_roll(dice, 0, 2) > 0);
  attention_draw_dims(self, dice);
  attention_draw_options(self, dice);
}

static hr_tensor_spec tokens_by_heads(const workload *self, const char *name, int tensor_index,
                                      int lengths, int heads, int width) {
  const test_case *spec = &self->spec;
  return (hr_tensor_spec){
      .name = name,
      .index = tensor_index,
      .dtype = (hr_dtype)case_get(spec, DTYPE),
      .rank = 3,
      .shape = {state_of(self)->ends[lengths][case_get(spec, BATCH)], case_get(spec, heads),
                case_get(spec, width)},
      .sharding = spec->op->axes[heads]->sharding,
      .head_axis = 1,
  };
}

static void declare_lengths(workload *self, const char *name, int tensor_index, int lengths) {
  workload_add(self, &(hr_tensor_spec){.name = name,
                                       .index = tensor_index,
                                       .dtype = HR_I32,
                                       .rank = 1,
                                       .shape = {case_get(&self->spec, BATCH) + 1},
                                       .contents = state_of(self)->ends[lengths]});
}

void packed_declare(workload *self, hr_tensor_role results) {
  const hr_tensor_spec qkv[] = {tokens_by_heads(self, "q", TENSOR_Q, QUERIES, Q_HEADS, HEAD_DIM),
                                tokens_by_heads(self, "k", TENSOR_K, KEYS, KV_HEADS, HEAD_DIM),
                                tokens_by_heads(self, "v", TENSOR_V, KEYS, KV_HEADS, V_DIM)};
  workload_add_projection(self, qkv, 3);
  attention_declare_results(self, &qkv[0], results);
  declare_lengths(self, "cu_seqlens_q", TENSOR_CU_SEQLENS_Q, QUERIES);
  declare_lengths(self, "cu_seqlens_k", TENSOR_CU_SEQLENS_K, KEYS);
  const int32_t *queries = state_of(self)->ends[QUERIES];
  const int32_t *keys = state_of(self)->ends[KEYS];
  const int64_t key_bytes = 2 * (case_get(&self->spec, HEAD_DIM) + case_get(&self->spec, V_DIM));
  for (int64_t i = 0; i < case_get(&self->spec, BATCH); i++) {
    attention_count_work(self, queries[i + 1] - queries[i], keys[i + 1] - keys[i], key_bytes);
  }
}

static int32_t *cumulative_lengths(workload *self, int length_axis, int32_t empty) {
  const int64_t batch = case_get(&self->spec, BATCH);
  const bool has_empty = case_get(&self->spec, RAGGED) && batch >= BATCH_WITH_EMPTIES;
  int32_t *ends = workload_calloc(self, batch + 1, sizeof *ends);
  for (int32_t i = 0; ends && i < batch; i++) {
    const int32_t length = workload_ragged_length(self, i, case_get(&self->spec, length_axis));
    ends[i + 1] = ends[i] + (has_empty && i == empty ? 0 : length);
  }
  return ends;
}

bool packed_draw_lengths(workload *self) {
  state_of(self)->ends[QUERIES] = cumulative_lengths(self, Q_LEN, SEQUENCE_WITHOUT_QUERIES);
  state_of(self)->ends[KEYS] = cumulative_lengths(self, KV_LEN, SEQUENCE_WITHOUT_KEYS);
  return state_of(self)->ends[QUERIES] && state_of(self)->ends[KEYS];
}

static bool read_lengths(workload *self, const safetensors *file, const char *name, int lengths,
                         int length_axis, int64_t total, diagnostic *error) {
  const safetensors_entry *entry = case_file_integers(file, name, 1, error);
  int64_t longest = 0;
  if (!entry || !case_file_cumulative_lengths(entry, total, self, &state_of(self)->ends[lengths],
                                              &longest, error)) {
    return false;
  }
  if (lengths == KEYS && entry->count - 1 != case_get(&self->spec, BATCH)) {
    return bad_input(error, "cu_seqlens_q and cu_seqlens_k differ in length");
  }
  case_set(&self->spec, BATCH, (double)(entry->count - 1));
  case_set(&self->spec, length_axis, (double)longest);
  return true;
}

bool packed_read_file(workload *self, const safetensors *file, diagnostic *error) {
  const safetensors_entry *q = case_file_tensor(file, "q", 3, error);
  const safetensors_entry *k = q ? case_file_tensor(file, "k", 3, error) : NULL;
  const safetensors_entry *v = k ? case_file_tensor(file, "v", 3, error) : NULL;
  if (!v) return false;
  case_set(&self->spec, KV_HEADS, (double)k->shape[1]);
  case_set(&self->spec, V_DIM, (double)v->shape[2]);
  return attention_read_axes(file, q, &self->spec, error) &&
         read_lengths(self, file, "cu_seqlens_q", QUERIES, Q_LEN, q->shape[0], error) &&
         read_lengths(self, file, "cu_seqlens_k", KEYS, KV_LEN, k->shape[0], error) &&
         case_complete(&self->spec, error);
}

hr_prefill_problem packed_problem(const workload *self, const hr_tensor *views) {
  return (hr_prefill_problem){
      .size = sizeof(hr_prefill_problem),
      .batch = (int32_t)case_get(&self->spec, BATCH),
      .max_q_len = (int32_t)case_get(&self->spec, Q_LEN),
      .max_kv_len = (int32_t)case_get(&self->spec, KV_LEN),
      .q = views[TENSOR_Q],
      .k = views[TENSOR_K],
      .v = views[TENSOR_V],
      .cu_seqlens_q = views[TENSOR_CU_SEQLENS_Q],
      .cu_seqlens_k = views[TENSOR_CU_SEQLENS_K],
      .out = views[TENSOR_OUT],
      .lse = views[TENSOR_LSE],
      .host_cu_seqlens_q = state_of(self)->ends[QUERIES],
      .host_cu_seqlens_k = state_of(self)->ends[KEYS],
      .options = attention_bind_options(self, views),
  };
}

attention_batch packed_host_batch(const workload *self) {
  hr_tensor views[PACKED_TENSOR_COUNT];
  for (int i = 0; i < PACKED_TENSOR_COUNT; i++) views[i] = workload_host_view(self, i);
  const hr_prefill_problem problem = packed_problem(self, views);
  return attention_batch_of_prefill(&problem);
}
