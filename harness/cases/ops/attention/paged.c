#include "harness/cases/ops/attention/paged.h"

#include <math.h>

/* A ragged batch long enough to spare one has an empty sequence. */
enum { EMPTY_SEQUENCE = 2, BATCH_WITH_EMPTY = 4 };
enum { KV_E5M2 = HR_E4M3 + 1 }; /* its place among the choices of kv_dtype */
enum { MAX_TABLE_ENTRIES = 1 << 28 };

static int64_t longest_in_pages(const test_case *self) {
  return pages_for(case_get(self, KV_LEN), case_get(self, PAGE_SIZE));
}

static double pages_needed(const test_case *self) {
  return fmax(1, self->values[BATCH] * (double)longest_in_pages(self));
}

static double same_as_dtype(const test_case *self) { return self->values[DTYPE]; }

const axis paged_q_len_axis = {
    .name = "q_len", .fallback = 1, .min = 1, .max = MAX_LENGTH, .in_name = true};
const axis paged_kv_len_axis = {
    .name = "kv_len", .fallback = 256, .max = MAX_LENGTH, .in_name = true};
const axis page_size_axis = {.name = "page_size", .fallback = 16, .min = 1, .max = MAX_LENGTH};
const axis kv_dtype_axis = {.name = "kv_dtype",
                            .kind = AXIS_CHOICE,
                            .derive = same_as_dtype,
                            .choices = (const char *const[]){"f16", "bf16", "e4m3", "e5m2", NULL}};
const axis splits_axis = {.name = "splits", .max = 1 << 20};
const axis pool_pages_axis = {
    .name = "pool_pages", .derive = pages_needed, .min = 1, .max = INT32_MAX};

/* The other choices are numbered as their dtypes are. Sparse MLA has choices of its own. */
static hr_dtype cache_dtype(const test_case *self) {
  const int64_t choice = case_get(self, KV_DTYPE);
  const bool e5m2 = self->op->axes[KV_DTYPE] == &kv_dtype_axis && choice == KV_E5M2;
  return e5m2 ? HR_E5M2 : (hr_dtype)choice;
}

void paged_draw_cache_dtype(test_case *self, op_dice *dice) {
  const int64_t roll = op_roll(dice, 0, 7);
  if (roll < 3) case_set(self, KV_DTYPE, roll < 2 ? HR_E4M3 : KV_E5M2);
}

bool paged_validate(const test_case *self, diagnostic *error) {
  if (!self->values[CAUSAL]) return bad_input(error, "%s is always causal", self->op->name);
  return paged_validate_cache(self, error);
}

bool paged_validate_cache(const test_case *self, diagnostic *error) {
  const double *value = self->values;
  if (value[KV_DTYPE] != value[DTYPE] && !hr_dtype_is_fp8(cache_dtype(self))) {
    return bad_input(error, "kv_dtype must be the same as dtype, or e4m3 or e5m2");
  }
  if (pages_needed(self) > MAX_TABLE_ENTRIES) {
    return bad_input(error, "the page table would have %.0f entries; the limit is %d",
                     pages_needed(self), MAX_TABLE_ENTRIES);
  }
  if (value[POOL_PAGES] < pages_needed(self)) {
    return bad_input(error, "pool_pages=%.0f is too few: the batch needs %.0f", value[POOL_PAGES],
                     pages_needed(self));
  }
  const double slots = value[POOL_PAGES] * value[PAGE_SIZE] * value[KV_HEADS];
  return op_check_size("the cache", slots * (value[HEAD_DIM] + value[V_DIM]), error) &&
         attention_validate(self, error);
}

void paged_draw(test_case *self, op_dice *dice, int64_t longest) {
  const int64_t page_size = op_roll(dice, 0, 2) ? 1 << op_roll(dice, 0, 8) : op_roll(dice, 1, 100);
  case_set(self, PAGE_SIZE, (double)page_size);
  case_set(self, Q_LEN, op_roll(dice, 0, 1) ? 1 : (double)op_roll(dice, 2, 5));
  case_set(self, KV_LEN, (double)op_roll_length(dice, 0, longest));
  if (op_roll(dice, 0, 1)) case_set(self, SPLITS, (double)op_roll(dice, 1, 9));
  if (op_roll(dice, 0, 3) == 0) {
    case_set(self, POOL_PAGES, pages_needed(self) + (double)op_roll(dice, 1, 5000));
  }
}

static hr_tensor_spec cache_spec(const workload *self, const char *name, int tensor_index,
                                 int width) {
  const test_case *spec = &self->spec;
  return (hr_tensor_spec){
      .name = name,
      .index = tensor_index,
      .dtype = cache_dtype(spec),
      .rank = 4,
      .shape = {case_get(spec, POOL_PAGES), case_get(spec, PAGE_SIZE), case_get(spec, KV_HEADS),
                case_get(spec, width)},
      .sharding = kv_heads_axis.sharding,
      .head_axis = 2,
      .live_rows = paged_state_of(self)->touched_pages,
      .live_row_count = paged_state_of(self)->touched_count,
  };
}

/* Returns the bytes of one key and value of one head. */
static int64_t declare_cache(workload *self, bool shared_cache) {
  const test_case *spec = &self->spec;
  hr_tensor_spec caches[] = {cache_spec(self, "k_cache", TENSOR_K, HEAD_DIM),
                             cache_spec(self, "v_cache", TENSOR_V, V_DIM)};
  if (shared_cache) {
    caches[0].name = "kv_cache";
    caches[0].file_rank = 3;
    caches[0].file_shape[0] = caches[0].shape[0];
    caches[0].file_shape[1] = caches[0].shape[1];
    caches[0].file_shape[2] = caches[0].shape[3];
  }
  workload_add_projection(self, caches, shared_cache ? 1 : 2);
  const int64_t channels = case_get(spec, HEAD_DIM) + (shared_cache ? 0 : case_get(spec, V_DIM));
  return channels * hr_dtype_bytes(caches[0].dtype);
}

int64_t paged_declare_with(workload *self, const hr_tensor_spec *q, bool shared_cache,
                           int64_t table_columns) {
  const test_case *spec = &self->spec;
  const int64_t batch = case_get(spec, BATCH);
  workload_add(self, q);
  const int64_t key_bytes = declare_cache(self, shared_cache);
  attention_declare_rest(self, q);
  workload_add(self, &(hr_tensor_spec){.name = "page_table",
                                       .index = TENSOR_PAGE_TABLE,
                                       .dtype = HR_I32,
                                       .rank = 2,
                                       .shape = {batch, table_columns},
                                       .contents = paged_state_of(self)->page_table});
  workload_add(self, &(hr_tensor_spec){.name = "kv_lens",
                                       .index = TENSOR_KV_LENS,
                                       .dtype = HR_I32,
                                       .rank = 1,
                                       .shape = {batch},
                                       .contents = paged_state_of(self)->kv_lens});
  const int64_t heads = case_get(spec, KV_HEADS);
  paged_state_of(self)->cache = (op_kv_cache){
      heads, case_get(spec, POOL_PAGES) * case_get(spec, PAGE_SIZE) * heads * key_bytes};
  return key_bytes;
}

void paged_declare(workload *self, bool shared_cache, int64_t table_columns) {
  const test_case *spec = &self->spec;
  const int64_t batch = case_get(spec, BATCH);
  const hr_tensor_spec q = {
      .name = "q",
      .index = TENSOR_Q,
      .dtype = (hr_dtype)case_get(spec, DTYPE),
      .rank = 4,
      .shape = {batch, case_get(spec, Q_LEN), case_get(spec, Q_HEADS), case_get(spec, HEAD_DIM)},
      .sharding = q_heads_axis.sharding,
      .head_axis = 2,
  };
  const int64_t key_bytes = paged_declare_with(self, &q, shared_cache, table_columns);
  for (int64_t i = 0; i < batch; i++) {
    attention_count_work(self, case_get(spec, Q_LEN), paged_state_of(self)->kv_lens[i], key_bytes);
  }
}

op_kv_cache paged_kv_cache(const workload *self) { return paged_state_of(self)->cache; }

int64_t paged_table_columns(const test_case *self) {
  return longest_in_pages(self) ? longest_in_pages(self) : 1;
}

bool paged_make_sequences(workload *self, bool shared_cache) {
  const test_case *spec = &self->spec;
  const int64_t batch = case_get(spec, BATCH);
  paged_state *state = paged_state_of(self);
  int32_t *kv_lens = state->kv_lens = workload_calloc(self, batch, sizeof *kv_lens);
  if (!kv_lens) return false;
  for (int32_t i = 0; i < batch; i++)
    kv_lens[i] = workload_ragged_length(self, i, case_get(spec, KV_LEN));
  if (case_get(spec, RAGGED) && batch >= BATCH_WITH_EMPTY) kv_lens[EMPTY_SEQUENCE] = 0;

  /* Scales that use most of e4m3's range, differ, and are not powers of two. */
  const bool fp8 = hr_dtype_is_fp8(cache_dtype(spec));
  const double fp8_v_scale = case_get(spec, INPUTS) == INPUTS_FLAT ? 12 : 5.0 / 256;
  state->v_scale = fp8 ? fp8_v_scale : 1;
  state->k_scale = fp8 && !shared_cache ? 3.0 / 128 : state->v_scale;
  return page_table_make(self, paged_table_columns(spec));
}

bool paged_describe(workload *self, bool shared_cache) {
  if (!paged_make_sequences(self, shared_cache)) return false;
  paged_declare(self, shared_cache, paged_table_columns(&self->spec));
  return true;
}

static hr_decode_problem problem_of(const workload *self, const hr_tensor *views) {
  hr_decode_problem problem = {
      .size = sizeof problem,
      .max_kv_len = (int32_t)case_get(&self->spec, KV_LEN),
      .splits = (int32_t)case_get(&self->spec, SPLITS),
      .k_scale = (float)paged_state_of(self)->k_scale,
      .v_scale = (float)paged_state_of(self)->v_scale,
      .q = views[TENSOR_Q],
      .k_cache = views[TENSOR_K],
      .v_cache = views[hr_present(&views[TENSOR_V]) ? TENSOR_V : TENSOR_K],
      .page_table = views[TENSOR_PAGE_TABLE],
      .kv_lens = views[TENSOR_KV_LENS],
      .out = views[TENSOR_OUT],
      .lse = views[TENSOR_LSE],
      .host_kv_lens = paged_state_of(self)->kv_lens,
      .options = attention_bind_options(self, views),
  };
  problem.v_cache.shape[3] = case_get(&self->spec, V_DIM);
  return problem;
}

void paged_bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const hr_decode_problem bound = problem_of(self, views);
  OP_STORE_PROBLEM(problem, bound);
}

static attention_batch host_batch(const workload *self) {
  hr_tensor views[PAGED_TENSOR_COUNT];
  workload_views(self, NULL, views);
  const hr_decode_problem problem = problem_of(self, views);
  return attention_batch_of_decode(&problem);
}

bool paged_generate(const workload *self) {
  const attention_batch batch = host_batch(self);
  return attention_generate(self, &batch);
}

bool paged_judge(const workload *self, const judge_request *request, verdict *answer) {
  const attention_batch batch = host_batch(self);
  return attention_judge(self, &batch, request, answer);
}
