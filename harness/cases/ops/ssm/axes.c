#include "harness/base/text.h"
#include "harness/cases/ops/ssm/ssm.h"

enum { MAX_HEADS = 1 << 20, MAX_STATE_DIM = 1 << 12 };

const axis ssm_heads_axis = {.name = "heads",
                             .fallback = 4,
                             .min = 1,
                             .max = MAX_HEADS,
                             .sharding = HR_SHARD_SPLIT,
                             .in_name = true};
const axis ssm_groups_axis = {.name = "groups",
                              .fallback = 1,
                              .min = 1,
                              .max = MAX_HEADS,
                              .sharding = HR_SHARD_GROUPS,
                              .in_name = true};
const axis ssm_state_dim_axis = {
    .name = "state_dim", .fallback = 64, .min = 1, .max = MAX_STATE_DIM, .in_name = true};
/* Mamba-2 gates in the norm that follows, so by default the scan gets no z. */
const axis ssm_z_axis = {.name = "z", .kind = AXIS_BOOLEAN};
const axis ssm_d_axis = {.name = "d_skip", .kind = AXIS_BOOLEAN, .fallback = true};
const axis ssm_dt_bias_axis = {.name = "dt_bias", .kind = AXIS_BOOLEAN, .fallback = true};
const axis ssm_dt_softplus_axis = {.name = "dt_softplus", .kind = AXIS_BOOLEAN, .fallback = true};

bool ssm_validate(const test_case *self, double tokens, diagnostic *error) {
  const double *value = self->values;
  const double channels = value[HEADS] * value[HEAD_DIM];
  return op_check_divides(self, GROUPS, HEADS, error) &&
         op_check_size("x", tokens * channels, error) &&
         op_check_size("B", tokens * value[GROUPS] * value[STATE_DIM], error) &&
         op_check_size("the state", value[BATCH] * channels * value[STATE_DIM], error);
}

void ssm_append_name(const test_case *self, char *text, size_t size) {
  text_append(text, size, " h%ld/%ld d%ld n%ld", case_get(self, HEADS), case_get(self, GROUPS),
              case_get(self, HEAD_DIM), case_get(self, STATE_DIM));
}

/* A multiple of 8, from 16 up to a power of two, and often that power itself. */
static int64_t draw_width(op_dice *dice, int doublings) {
  const int64_t size = 16 << op_roll(dice, 0, doublings);
  return op_roll(dice, 0, 1) ? size : 8 * op_roll(dice, 2, size / 8);
}

void ssm_draw(test_case *self, op_dice *dice) {
  const int64_t head_dim = draw_width(dice, op_roll(dice, 0, 2) ? 3 : 6);
  const int64_t most = head_dim > 128 ? 2 : 3;
  const int64_t groups = op_roll(dice, 1, most);
  case_set(self, HEAD_DIM, (double)head_dim);
  case_set(self, STATE_DIM, (double)draw_width(dice, 4));
  case_set(self, GROUPS, (double)groups);
  case_set(self, HEADS, (double)(groups * op_roll(dice, 1, most)));
  case_set(self, HAS_Z, op_roll(dice, 0, 1) == 0);
  case_set(self, HAS_D, op_roll(dice, 0, 2) > 0);
  case_set(self, HAS_DT_BIAS, op_roll(dice, 0, 2) > 0);
  case_set(self, DT_SOFTPLUS, op_roll(dice, 0, 2) > 0);
}

const safetensors_entry *ssm_read_axes(const safetensors *file, int rank, test_case *self,
                                       diagnostic *error) {
  const safetensors_entry *x = case_file_tensor(file, "x", rank, error);
  const safetensors_entry *b = x ? case_file_tensor(file, "B", rank, error) : NULL;
  if (!b) return NULL;
  case_set(self, HEADS, (double)x->shape[rank - 2]);
  case_set(self, HEAD_DIM, (double)x->shape[rank - 1]);
  case_set(self, GROUPS, (double)b->shape[rank - 2]);
  case_set(self, STATE_DIM, (double)b->shape[rank - 1]);
  case_set(self, HAS_Z, safetensors_find(file, "z") != NULL);
  case_set(self, HAS_D, safetensors_find(file, "D") != NULL);
  case_set(self, HAS_DT_BIAS, safetensors_find(file, "dt_bias") != NULL);
  /* Libraries disagree on its default, and a wrong guess would be blamed on the kernel. */
  if (!safetensors_metadata(file, "dt_softplus")) {
    diagnostic_set(error, EXIT_BAD_INPUT, "its metadata must set dt_softplus to true or false");
    return NULL;
  }
  const bool read = case_file_set_dtype(x, self, DTYPE, error) &&
                    case_file_set_axis(file, self, DT_SOFTPLUS, error);
  return read ? x : NULL;
}
