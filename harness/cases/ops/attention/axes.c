#include <math.h>

#include "harness/base/text.h"
#include "harness/cases/ops/attention/attention.h"

static double same_as_q_heads(const test_case *self) { return self->values[Q_HEADS]; }
static double same_as_head_dim(const test_case *self) { return self->values[HEAD_DIM]; }
static double usual_scale(const test_case *self) { return 1 / sqrt(self->values[HEAD_DIM]); }

const axis q_heads_axis = {.name = "q_heads",
                           .fallback = 4,
                           .min = 1,
                           .max = MAX_HEADS,
                           .sharding = HR_SHARD_SPLIT,
                           .in_name = true};
const axis kv_heads_axis = {.name = "kv_heads",
                            .derive = same_as_q_heads,
                            .min = 1,
                            .max = MAX_HEADS,
                            .sharding = HR_SHARD_GROUPS,
                            .in_name = true};
const axis v_dim_axis = {
    .name = "v_dim", .derive = same_as_head_dim, .min = 1, .max = 1 << 16, .in_name = true};
const axis causal_axis = {
    .name = "causal", .kind = AXIS_BOOLEAN, .fallback = true, .in_name = true};
const axis window_axis = {.name = "window", .max = INT32_MAX};
const axis softcap_axis = {.name = "softcap", .kind = AXIS_REAL, .max = 1e6};
const axis alibi_axis = {.name = "alibi", .kind = AXIS_BOOLEAN};
const axis sinks_axis = {.name = "sinks", .kind = AXIS_BOOLEAN};
const axis scale_axis = {
    .name = "scale", .kind = AXIS_REAL, .derive = usual_scale, .min = 1e-6, .max = 1e3};

bool attention_validate(const test_case *self, diagnostic *error) {
  const double *value = self->values;
  if (!op_check_divides(self, KV_HEADS, Q_HEADS, error)) return false;
  if (value[WINDOW] > 0 && !value[CAUSAL]) return bad_input(error, "a window needs causal=true");
  if (value[SOFTCAP] > 0 && value[SOFTCAP] < 1e-3) {
    return bad_input(error, "softcap must be 0, for none, or at least 0.001");
  }
  const double width = value[HEAD_DIM] + value[V_DIM];
  return op_check_size("q", value[BATCH] * value[Q_LEN] * value[Q_HEADS] * width, error) &&
         op_check_size("k and v", value[BATCH] * value[KV_LEN] * value[KV_HEADS] * width, error);
}

void attention_append_name(const test_case *self, char *text, size_t size) {
  text_append(text, size, " h%ld/%ld d%ld", case_get(self, Q_HEADS), case_get(self, KV_HEADS),
              case_get(self, HEAD_DIM));
  if (case_get(self, V_DIM) != case_get(self, HEAD_DIM)) {
    text_append(text, size, "/%ld", case_get(self, V_DIM));
  }
  text_append(text, size, " q%ld kv%ld%s", case_get(self, Q_LEN), case_get(self, KV_LEN),
              case_get(self, CAUSAL) ? " causal" : "");
}

void attention_draw_dims(test_case *self, op_dice *dice) {
  const int64_t size = 64 << op_roll(dice, 0, 3);
  const int64_t head_dim = op_roll(dice, 0, 2) ? 8 * op_roll(dice, 1, size / 8) : size;
  case_set(self, HEAD_DIM, (double)head_dim);
  if (op_roll(dice, 0, 5) == 0) case_set(self, V_DIM, (double)(8 * op_roll(dice, 1, size / 8)));
}

void attention_draw_options(test_case *self, op_dice *dice) {
  const bool causal = !case_is_given(self, CAUSAL) || case_get(self, CAUSAL);
  if (causal && op_roll(dice, 0, 3) == 0)
    case_set(self, WINDOW, (double)op_roll_length(dice, 1, 200));
  if (op_roll(dice, 0, 4) == 0) case_set(self, SOFTCAP, (double)op_roll(dice, 1, 50));
  if (op_roll(dice, 0, 4) == 0) case_set(self, SCALE, (double)op_roll(dice, 1, 64) / 128);
  case_set(self, ALIBI, op_roll(dice, 0, 4) == 0);
  case_set(self, SINKS, op_roll(dice, 0, 4) == 0);
}

bool attention_read_axes(const safetensors *file, const safetensors_entry *q, test_case *self,
                         diagnostic *error) {
  case_set(self, Q_HEADS, (double)q->shape[q->rank - 2]);
  case_set(self, HEAD_DIM, (double)q->shape[q->rank - 1]);
  case_set(self, SINKS, safetensors_find(file, "sinks") != NULL);
  case_set(self, ALIBI, safetensors_find(file, "alibi_slopes") != NULL);
  return case_file_set_dtype(q, self, DTYPE, error) &&
         case_file_set_axis(file, self, CAUSAL, error) &&
         case_file_set_axis(file, self, WINDOW, error) &&
         case_file_set_axis(file, self, SOFTCAP, error) &&
         case_file_set_axis(file, self, SCALE, error);
}
