/* One token of Mamba-2 for each sequence, from a state to the next. */
#include "harness/cases/ops/ssm/ssm.h"

static const axis *const axes[] = {COMMON_AXES, SSM_AXES, NULL};

static bool validate(const test_case *self, diagnostic *error) {
  return ssm_validate(self, self->values[BATCH], error);
}

static bool describe(workload *self) {
  ssm_declare(self, (ssm_form){.initial_state = "state", .longest = 1});
  return true;
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  const safetensors_entry *x = ssm_read_axes(file, 3, &self->spec, error);
  if (!x) return false;
  case_set(&self->spec, BATCH, (double)x->shape[0]);
  return case_complete(&self->spec, error) && describe(self);
}

const op ssm_step_op = {
    .name = "ssm_step",
    .axes = axes,
    .tensor_count = SSM_TENSOR_COUNT,
    .state_bytes = sizeof(ssm_sequences),
    .validate = validate,
    .append_name = ssm_append_name,
    .draw = ssm_draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = ssm_generate,
    .bind = ssm_bind,
    .judge = ssm_judge,
};
