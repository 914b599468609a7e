/* Decode in DeepSeek's absorbed form: one KV head, whose value is the start of its key. */
#include "harness/cases/ops/attention/paged.h"

const axis latent_dim_axis = {
    .name = "head_dim", .fallback = 576, .min = 1, .max = 1 << 16, .in_name = true};
const axis latent_v_dim_axis = {
    .name = "v_dim", .fallback = 512, .min = 1, .max = 1 << 16, .in_name = true};
const axis latent_heads_axis = {.name = "kv_heads",
                                .fallback = 1,
                                .min = 1,
                                .max = MAX_HEADS,
                                .sharding = HR_SHARD_GROUPS,
                                .in_name = true};
const axis latent_page_size_axis = {
    .name = "page_size", .fallback = 64, .min = 1, .max = MAX_LENGTH};

static const axis *const axes[] = {COMMON_AXES,
                                   &latent_dim_axis,
                                   &q_heads_axis,
                                   &latent_heads_axis,
                                   &latent_v_dim_axis,
                                   &paged_q_len_axis,
                                   &paged_kv_len_axis,
                                   OPTION_AXES,
                                   &latent_page_size_axis,
                                   &kv_dtype_axis,
                                   &splits_axis,
                                   &pool_pages_axis,
                                   NULL};

bool latent_validate(const test_case *self, diagnostic *error) {
  if (case_get(self, KV_HEADS) != 1) {
    return bad_input(error, "%s has one KV head, not kv_heads=%ld", self->op->name,
                     case_get(self, KV_HEADS));
  }
  if (case_get(self, V_DIM) > case_get(self, HEAD_DIM)) {
    return bad_input(error, "v_dim=%ld exceeds head_dim=%ld, but a value is part of its key",
                     case_get(self, V_DIM), case_get(self, HEAD_DIM));
  }
  return paged_validate(self, error);
}

static void draw(test_case *self, op_dice *dice) {
  const int64_t heads = op_roll_length(dice, 1, op_roll(dice, 0, 3) ? 32 : 128);
  case_set(self, Q_HEADS, (double)heads);
  paged_draw(self, dice, heads * case_get(self, BATCH) > 64 ? 100 : 300);
  attention_draw_options(self, dice);
}

static bool describe(workload *self) { return paged_describe(self, true); }

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  const safetensors_entry *cache = case_file_tensor(file, "kv_cache", 3, error);
  return cache && case_file_set_axis(file, &self->spec, V_DIM, error) &&
         paged_describe_file(self, file, cache, true, error);
}

const op mla_decode_op = {
    .name = "mla_decode",
    .axes = axes,
    .tensor_count = PAGED_TENSOR_COUNT,
    .state_bytes = sizeof(paged_state),
    .metadata_keys = paged_metadata_keys,
    .metadata_value = paged_metadata_value,
    .validate = latent_validate,
    .append_name = attention_append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = paged_generate,
    .bind = paged_bind,
    .judge = paged_judge,
    .kv_cache = paged_kv_cache,
};
