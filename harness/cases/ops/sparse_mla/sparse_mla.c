/* MLA decode in which each token sees exactly the slots that its row of indices names. */
#include "harness/base/text.h"
#include "harness/cases/ops/sparse_mla/sparse.h"

enum { MAX_INDICES = 1 << 28 };

static double same_as_dtype(const test_case *self) { return self->values[DTYPE]; }

static const axis cache_axis = {
    .name = "kv_dtype",
    .kind = AXIS_CHOICE,
    .derive = same_as_dtype,
    .choices = (const char *const[]){"f16", "bf16", "e4m3", "packed", NULL}};
static const axis topk_axis = {
    .name = "topk", .fallback = 128, .min = 1, .max = MAX_INDICES, .in_name = true};

static const axis *const axes[] = {COMMON_AXES,
                                   &latent_dim_axis,
                                   &q_heads_axis,
                                   &latent_heads_axis,
                                   &latent_v_dim_axis,
                                   &paged_q_len_axis,
                                   &paged_kv_len_axis,
                                   OPTION_AXES,
                                   &latent_page_size_axis,
                                   &cache_axis,
                                   &splits_axis,
                                   &pool_pages_axis,
                                   &topk_axis,
                                   NULL};

static bool validate_cache(const test_case *self, diagnostic *error) {
  const double *value = self->values;
  if (sparse_is_packed(self) && (value[DTYPE] != HR_BF16 || value[HEAD_DIM] != HR_PACKED_CHANNELS ||
                                 value[V_DIM] != HR_PACKED_E4M3_CHANNELS)) {
    return bad_input(error, "a packed cache needs dtype=bf16, head_dim=%d and v_dim=%d",
                     HR_PACKED_CHANNELS, HR_PACKED_E4M3_CHANNELS);
  }
  if (value[KV_DTYPE] < HR_E4M3 && value[KV_DTYPE] != value[DTYPE])
    return bad_input(error, "kv_dtype must be the same as dtype, e4m3 or packed");
  const double slots = value[POOL_PAGES] * value[PAGE_SIZE];
  return slots <= 0x1p31 ||
         bad_input(error, "the pool would have %.0f slots; an index reaches 2^31", slots);
}

static bool validate(const test_case *self, diagnostic *error) {
  const double *value = self->values;
  if (value[WINDOW] > 0 || value[ALIBI]) {
    return bad_input(error, "sparse_mla takes no %s: an index has no position",
                     value[ALIBI] ? "alibi" : "window");
  }
  const double indices = value[BATCH] * value[Q_LEN] * value[TOPK];
  if (indices > MAX_INDICES)
    return bad_input(error, "there would be %.0f indices; the limit is %d", indices, MAX_INDICES);
  test_case dense = *self;
  dense.values[KV_DTYPE] = value[DTYPE];
  return latent_validate(&dense, error) && validate_cache(self, error);
}

static void append_name(const test_case *self, char *text, size_t size) {
  attention_append_name(self, text, size);
  text_append(text, size, " top%ld", case_get(self, TOPK));
}

static void draw(test_case *self, op_dice *dice) {
  const int64_t heads = op_roll_length(dice, 1, op_roll(dice, 0, 5) ? 32 : 128);
  const int64_t cache = op_roll(dice, 0, 3);
  case_set(self, Q_HEADS, (double)heads);
  if (cache == 0) case_set(self, KV_DTYPE, HR_E4M3);
  if (cache > 1 && case_get(self, DTYPE) == HR_BF16) case_set(self, KV_DTYPE, KV_PACKED);
  paged_draw(self, dice, 400);
  /* Every token is a block, however few its keys. */
  if (case_get(self, Q_LEN) > 2) case_set(self, Q_LEN, case_get(self, BATCH) > 2 ? 1 : 2);
  case_set(self, TOPK, (double)op_roll_length(dice, 1, sparse_tokens(self) > 2 ? 100 : 300));
  attention_draw_options(self, dice);
  case_set(self, WINDOW, 0);
  case_set(self, ALIBI, false);
}

static bool describe(workload *self) {
  paged_state *sequences = paged_state_of(self);
  if (!paged_make_sequences(self, true) || !sparse_draw_indices(self) ||
      !sparse_list_selected(self))
    return false;
  if (sparse_is_packed(&self->spec)) sequences->k_scale = sequences->v_scale = 1;
  sparse_declare(self);
  return true;
}

static bool judge(const workload *self, const judge_request *request, verdict *answer) {
  const attention_batch batch = sparse_host_batch(self);
  if (!attention_judge(self, &batch, request, answer)) return false;
  if (sparse_is_packed(&self->spec)) {
    answer->undefined_cause =
        "their inputs hold an infinity or a NaN, or their logits are so large that unpacking the "
        "cache to bf16 could give any output";
  }
  return true;
}

const op sparse_mla_op = {
    .name = "sparse_mla",
    .axes = axes,
    .tensor_count = SPARSE_TENSOR_COUNT,
    .state_bytes = sizeof(sparse_state),
    .metadata_keys = (const char *const[]){"k_scale", NULL},
    .metadata_value = paged_metadata_value,
    .validate = validate,
    .append_name = append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = sparse_describe_file,
    .generate = sparse_generate,
    .bind = sparse_bind,
    .judge = judge,
    .kv_cache = paged_kv_cache,
};
