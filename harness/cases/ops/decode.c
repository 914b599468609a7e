/* A few new tokens attend to a paged cache of keys and values. */
#include "harness/cases/ops/attention/paged.h"

static const axis *const axes[] = {
    COMMON_AXES,       &head_dim_axis,     &q_heads_axis, &kv_heads_axis,  &v_dim_axis,
    &paged_q_len_axis, &paged_kv_len_axis, OPTION_AXES,   &page_size_axis, &kv_dtype_axis,
    &splits_axis,      &pool_pages_axis,   NULL};

static void draw(test_case *self, op_dice *dice) {
  const int64_t kv_heads = op_roll(dice, 1, 3);
  const int64_t group = op_roll(dice, 1, op_roll(dice, 0, 7) ? 8 : 72);
  case_set(self, KV_HEADS, (double)kv_heads);
  case_set(self, Q_HEADS, (double)(kv_heads * group));
  paged_draw_cache_dtype(self, dice);
  paged_draw(self, dice, group > 8 ? 200 : 700);
  attention_draw_dims(self, dice);
  attention_draw_options(self, dice);
}

static bool describe(workload *self) { return paged_describe(self, false); }

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  const safetensors_entry *k = case_file_tensor(file, "k_cache", 4, error);
  const safetensors_entry *v = k ? case_file_tensor(file, "v_cache", 4, error) : NULL;
  if (!v) return false;
  case_set(&self->spec, KV_HEADS, (double)k->shape[2]);
  case_set(&self->spec, V_DIM, (double)v->shape[3]);
  return paged_describe_file(self, file, k, false, error);
}

const op decode_op = {
    .name = "decode",
    .axes = axes,
    .tensor_count = PAGED_TENSOR_COUNT,
    .state_bytes = sizeof(paged_state),
    .metadata_keys = paged_metadata_keys,
    .metadata_value = paged_metadata_value,
    .validate = paged_validate,
    .append_name = attention_append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = paged_generate,
    .bind = paged_bind,
    .judge = paged_judge,
    .kv_cache = paged_kv_cache,
};
