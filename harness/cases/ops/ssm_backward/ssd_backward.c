/* The gradients of the Mamba-2 scan. */
#include <math.h>

#include "harness/cases/ops/ssm_backward/ssm_backward.h"

static const axis dfinal_state_axis = {.name = "dfinal_state", .kind = AXIS_BOOLEAN};

static const axis *const axes[] = {COMMON_AXES, SSM_SCAN_AXES, &dfinal_state_axis, NULL};

/* It is several times the scan's work, so its sequences are shorter. */
static void draw(test_case *self, op_dice *dice) {
  ssm_scan_draw(self, dice);
  const double *value = self->values;
  const double head_dim = fmax(value[HEAD_DIM], 64);
  const double elements = value[BATCH] * value[HEADS] * head_dim * fmax(value[STATE_DIM], head_dim);
  const double longest = fmax(0x1p22 / elements, head_dim > 256 ? 20 : 70);
  if (value[SEQ_LEN] > longest)
    case_set(self, SEQ_LEN, (double)op_roll_length(dice, 1, (int64_t)longest));
  case_set(self, HAS_DFINAL_STATE, op_roll(dice, 0, 1) == 0);
}

static bool describe(workload *self) { return ssm_scan_describe(self, ssm_backward_declare); }

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  case_set(&self->spec, HAS_DFINAL_STATE, safetensors_find(file, "dfinal_state") != NULL);
  return ssm_scan_describe_file(self, file, ssm_backward_declare, error);
}

const op ssd_backward_op = {
    .name = "ssd_backward",
    .axes = axes,
    .tensor_count = SSM_BACKWARD_TENSOR_COUNT,
    .state_bytes = sizeof(ssm_sequences),
    .validate = ssm_scan_validate,
    .append_name = ssm_scan_append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = ssm_backward_generate,
    .bind = ssm_backward_bind,
    .judge = ssm_backward_judge,
};
