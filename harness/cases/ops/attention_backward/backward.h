/* What the files of the op prefill_backward share. */
#ifndef HARNESS_CASES_OPS_ATTENTION_BACKWARD_BACKWARD_H
#define HARNESS_CASES_OPS_ATTENTION_BACKWARD_BACKWARD_H

#include "harness/cases/ops/attention/packed.h"

enum { DETERMINISTIC = SCALE + 1 };
enum { INPUTS_OFFSET = INPUTS_COUNT };

/* The gradients are in the order of gradient_kind. */
enum {
  TENSOR_DOUT = PACKED_TENSOR_COUNT,
  TENSOR_DQ,
  TENSOR_DK,
  TENSOR_DV,
  TENSOR_DSINKS,
  BACKWARD_TENSOR_COUNT
};

/* inputs.c */
bool prefill_backward_generate(const workload *self);

/* forward.c */
bool prefill_backward_run_forward(const workload *self);
/* Holds a replay file's out and lse to prefill's tolerance. False: out of memory. */
bool prefill_backward_judge_forward(const workload *self, verdict *answer);

/* judge.c */
bool prefill_backward_judge(const workload *self, const judge_request *request, verdict *answer);

#endif
