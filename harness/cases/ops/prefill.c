/* Attention over sequences that lie end to end. */
#include "harness/cases/ops/attention/packed.h"

static const axis *const axes[] = {COMMON_AXES, PACKED_AXES, NULL};

static bool describe(workload *self) {
  if (!packed_draw_lengths(self)) return false;
  packed_declare(self, HR_TENSOR_OUT);
  return true;
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  if (!packed_read_file(self, file, error)) return false;
  packed_declare(self, HR_TENSOR_OUT);
  return true;
}

static void bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const hr_prefill_problem bound = packed_problem(self, views);
  OP_STORE_PROBLEM(problem, bound);
}

static bool generate(const workload *self) {
  const attention_batch batch = packed_host_batch(self);
  return attention_generate(self, &batch);
}

static bool judge(const workload *self, const judge_request *request, verdict *answer) {
  const attention_batch batch = packed_host_batch(self);
  return attention_judge(self, &batch, request, answer);
}

const op prefill_op = {
    .name = "prefill",
    .axes = axes,
    .tensor_count = PACKED_TENSOR_COUNT,
    .state_bytes = sizeof(packed_state),
    .validate = packed_validate,
    .append_name = attention_append_name,
    .draw = packed_draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = generate,
    .bind = bind,
    .judge = judge,
};
