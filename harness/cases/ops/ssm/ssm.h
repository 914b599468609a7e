/* What the Mamba-2 ops share. The step is a scan with one token a sequence and no lengths. */
#ifndef HARNESS_CASES_OPS_SSM_SSM_H
#define HARNESS_CASES_OPS_SSM_SSM_H

#include "harness/cases/ops/case_file.h"
#include "reference/ssm.h"

enum {
  HEADS = FIRST_OP_AXIS,
  GROUPS,
  STATE_DIM,
  HAS_Z,
  HAS_D,
  HAS_DT_BIAS,
  DT_SOFTPLUS,
  SEQ_LEN, /* the step has none from here on */
  HAS_INITIAL_STATE,
  FIRST_BACKWARD_AXIS,
};

extern const axis ssm_heads_axis, ssm_groups_axis, ssm_state_dim_axis, ssm_z_axis, ssm_d_axis,
    ssm_dt_bias_axis, ssm_dt_softplus_axis, ssm_seq_len_axis, ssm_initial_state_axis;
#define SSM_AXES                                                                       \
  &head_dim_axis, &ssm_heads_axis, &ssm_groups_axis, &ssm_state_dim_axis, &ssm_z_axis, \
      &ssm_d_axis, &ssm_dt_bias_axis, &ssm_dt_softplus_axis
#define SSM_SCAN_AXES SSM_AXES, &ssm_seq_len_axis, &ssm_initial_state_axis

enum {
  TENSOR_Z,
  TENSOR_X,
  TENSOR_B,
  TENSOR_C,
  TENSOR_DT,
  TENSOR_A,
  TENSOR_D,
  TENSOR_DT_BIAS,
  TENSOR_CU_SEQLENS,
  TENSOR_INITIAL_STATE,
  TENSOR_OUT,
  TENSOR_FINAL_STATE,
  SSM_TENSOR_COUNT,
};

/* The workload's `state`. */
typedef struct {
  const int32_t *ends; /* cu_seqlens; NULL in a step */
  int64_t longest;
} ssm_sequences;

static inline ssm_sequences *ssm_sequences_of(const workload *self) { return self->state; }

/* axes.c */
bool ssm_validate(const test_case *self, double tokens, diagnostic *error);
void ssm_append_name(const test_case *self, char *text, size_t size);
void ssm_draw(test_case *self, op_dice *dice);
/* Sets the shared axes from a file whose x has `rank` dimensions. Returns x, or NULL. */
const safetensors_entry *ssm_read_axes(const safetensors *file, int rank, test_case *self,
                                       diagnostic *error);

/* tensors.c */
typedef struct {
  const char *initial_state; /* its name, or NULL where there is none */
  int64_t longest;           /* sequence */
  bool batched_file;         /* a replay file has [batch, longest] in place of [tokens] */
} ssm_form;

/* Declares the tensors and counts the work. A scan has set its lengths first. */
void ssm_declare(workload *self, ssm_form form);
/* Its parts: the inputs, and an f32 [batch, heads, head_dim, state_dim]. */
void ssm_declare_inputs(workload *self, ssm_form form);
void ssm_declare_state(workload *self, const char *name, int tensor_index);
hr_ssm_problem ssm_problem_of(const workload *self, const hr_tensor *views);
void ssm_bind(const workload *self, const hr_tensor *views, op_problem *problem);
hr_ssm_problem ssm_host_problem(const workload *self);

/* scan.c */
typedef void ssm_declarer(workload *self, ssm_form form);

bool ssm_scan_validate(const test_case *self, diagnostic *error);
void ssm_scan_append_name(const test_case *self, char *text, size_t size);
void ssm_scan_draw(test_case *self, op_dice *dice);
bool ssm_scan_describe(workload *self, ssm_declarer *declare);
bool ssm_scan_describe_file(workload *self, const safetensors *file, ssm_declarer *declare,
                            diagnostic *error);

/* patterns.c */
bool ssm_generate(const workload *self);

/* judge.c */
bool ssm_judge(const workload *self, const judge_request *request, verdict *answer);

#endif
