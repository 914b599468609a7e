#include "harness/cases/ops/ssm/ssm.h"

static int64_t token_count(const workload *self) {
  const int64_t batch = case_get(&self->spec, BATCH);
  return ssm_sequences_of(self)->ends ? ssm_sequences_of(self)->ends[batch] : batch;
}

/* [tokens, the axis `heads`, `width`], or without the last where `width` is 0. */
static hr_tensor_spec per_token(const workload *self, ssm_form form, const char *name,
                                int tensor_index, int heads, int64_t width) {
  const test_case *spec = &self->spec;
  const int rank = width ? 3 : 2;
  return (hr_tensor_spec){
      .name = name,
      .index = tensor_index,
      .dtype = (hr_dtype)case_get(spec, DTYPE),
      .rank = rank,
      .shape = {token_count(self), case_get(spec, heads), width},
      .sharding = spec->op->axes[heads]->sharding,
      .head_axis = 1,
      .role = tensor_index == TENSOR_OUT ? HR_TENSOR_OUT : HR_TENSOR_IN,
      .file_rank = form.batched_file ? rank + 1 : 0,
      .file_shape = {case_get(spec, BATCH), form.longest, case_get(spec, heads), width},
  };
}

static void declare_per_head(workload *self, const char *name, int tensor_index) {
  workload_add(self, &(hr_tensor_spec){.name = name,
                                       .index = tensor_index,
                                       .dtype = HR_F32,
                                       .rank = 1,
                                       .shape = {case_get(&self->spec, HEADS)},
                                       .sharding = HR_SHARD_SPLIT});
}

void ssm_declare_state(workload *self, const char *name, int tensor_index) {
  const test_case *spec = &self->spec;
  workload_add(
      self,
      &(hr_tensor_spec){.name = name,
                        .index = tensor_index,
                        .dtype = HR_F32,
                        .rank = 4,
                        .shape = {case_get(spec, BATCH), case_get(spec, HEADS),
                                  case_get(spec, HEAD_DIM), case_get(spec, STATE_DIM)},
                        .sharding = HR_SHARD_SPLIT,
                        .head_axis = 1,
                        .role = tensor_index == TENSOR_FINAL_STATE ? HR_TENSOR_OUT : HR_TENSOR_IN});
}

/* The recurrence's two multiply-adds for each element of the state, whatever a kernel's chunks add
 * to them, and each tensor once. */
static void count_work(workload *self, ssm_form form) {
  const double *value = self->spec.values;
  const double tokens = (double)token_count(self);
  const double channels = value[HEADS] * value[HEAD_DIM];
  const double elements =
      (2 + value[HAS_Z]) * channels + 2 * value[GROUPS] * value[STATE_DIM] + value[HEADS];
  const double states = form.initial_state ? 2 : 1;
  self->flops = 4 * tokens * channels * value[STATE_DIM];
  self->bytes =
      2 * tokens * elements + states * value[BATCH] * channels * value[STATE_DIM] * sizeof(float);
}

void ssm_declare_inputs(workload *self, ssm_form form) {
  const test_case *spec = &self->spec;
  const int64_t head_dim = case_get(spec, HEAD_DIM);
  const int64_t state_dim = case_get(spec, STATE_DIM);
  const hr_tensor_spec projection[] = {per_token(self, form, "z", TENSOR_Z, HEADS, head_dim),
                                       per_token(self, form, "x", TENSOR_X, HEADS, head_dim),
                                       per_token(self, form, "B", TENSOR_B, GROUPS, state_dim),
                                       per_token(self, form, "C", TENSOR_C, GROUPS, state_dim),
                                       per_token(self, form, "dt", TENSOR_DT, HEADS, 0)};
  const int first = case_get(spec, HAS_Z) ? TENSOR_Z : TENSOR_X;
  workload_add_projection(self, &projection[first], TENSOR_DT + 1 - first);
  declare_per_head(self, "A", TENSOR_A);
  if (case_get(spec, HAS_D)) declare_per_head(self, "D", TENSOR_D);
  if (case_get(spec, HAS_DT_BIAS)) declare_per_head(self, "dt_bias", TENSOR_DT_BIAS);
  if (ssm_sequences_of(self)->ends) {
    workload_add(self, &(hr_tensor_spec){.name = "cu_seqlens",
                                         .index = TENSOR_CU_SEQLENS,
                                         .dtype = HR_I32,
                                         .rank = 1,
                                         .shape = {case_get(spec, BATCH) + 1},
                                         .contents = ssm_sequences_of(self)->ends});
  }
  if (form.initial_state) ssm_declare_state(self, form.initial_state, TENSOR_INITIAL_STATE);
  ssm_sequences_of(self)->longest = form.longest;
}

void ssm_declare(workload *self, ssm_form form) {
  ssm_declare_inputs(self, form);
  const hr_tensor_spec out =
      per_token(self, form, "out", TENSOR_OUT, HEADS, case_get(&self->spec, HEAD_DIM));
  workload_add(self, &out);
  ssm_declare_state(self, "final_state", TENSOR_FINAL_STATE);
  count_work(self, form);
}

hr_ssm_problem ssm_problem_of(const workload *self, const hr_tensor *views) {
  return (hr_ssm_problem){
      .size = sizeof(hr_ssm_problem),
      .batch = (int32_t)case_get(&self->spec, BATCH),
      .max_seq_len = (int32_t)ssm_sequences_of(self)->longest,
      .dt_softplus = case_get(&self->spec, DT_SOFTPLUS),
      .x = views[TENSOR_X],
      .z = views[TENSOR_Z],
      .dt = views[TENSOR_DT],
      .b = views[TENSOR_B],
      .c = views[TENSOR_C],
      .a = views[TENSOR_A],
      .d = views[TENSOR_D],
      .dt_bias = views[TENSOR_DT_BIAS],
      .cu_seqlens = views[TENSOR_CU_SEQLENS],
      .initial_state = views[TENSOR_INITIAL_STATE],
      .out = views[TENSOR_OUT],
      .final_state = views[TENSOR_FINAL_STATE],
      .host_cu_seqlens = ssm_sequences_of(self)->ends,
  };
}

void ssm_bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const hr_ssm_problem bound = ssm_problem_of(self, views);
  OP_STORE_PROBLEM(problem, bound);
}

hr_ssm_problem ssm_host_problem(const workload *self) {
  hr_tensor views[SSM_TENSOR_COUNT];
  for (int i = 0; i < SSM_TENSOR_COUNT; i++) views[i] = workload_host_view(self, i);
  return ssm_problem_of(self, views);
}
