/* The parts of the op ssd_backward. Its first axes and tensors are the scan's. */
#ifndef HARNESS_CASES_OPS_SSM_BACKWARD_SSM_BACKWARD_H
#define HARNESS_CASES_OPS_SSM_BACKWARD_SSM_BACKWARD_H

#include "harness/cases/ops/ssm/ssm.h"
#include "kernels/api/hr_ssm_backward.h"

enum { HAS_DFINAL_STATE = FIRST_BACKWARD_AXIS };

enum {
  TENSOR_DOUT = SSM_TENSOR_COUNT,
  TENSOR_DFINAL_STATE,
  TENSOR_DZ,
  TENSOR_DX,
  TENSOR_DB,
  TENSOR_DC,
  TENSOR_DDT,
  TENSOR_DA,
  TENSOR_DD,
  TENSOR_DDT_BIAS,
  TENSOR_DINITIAL_STATE,
  SSM_BACKWARD_TENSOR_COUNT,
};

/* The first points to the second, so it must not be moved. */
typedef struct {
  hr_ssd_backward_problem backward;
  hr_ssm_problem forward;
} ssm_both_problems;

/* tensors.c */
void ssm_backward_declare(workload *self, ssm_form form);
void ssm_backward_bind(const workload *self, const hr_tensor *views, op_problem *problem);
void ssm_backward_host_problem(const workload *self, ssm_both_problems *problems);

/* patterns.c */
bool ssm_backward_generate(const workload *self);

/* judge.c */
bool ssm_backward_judge(const workload *self, const judge_request *request, verdict *answer);

#endif
