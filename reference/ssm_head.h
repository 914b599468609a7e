/* One head of Mamba-2 at one token, in float64. */
#ifndef REFERENCE_SSM_HEAD_H
#define REFERENCE_SSM_HEAD_H

#include "kernels/api/hr_ssm.h"

typedef struct {
  int head_dim, state_dim;
  double *state;          /* [head_dim, state_dim] */
  double *x, *gate, *out; /* [head_dim] */
  double *b, *c;          /* [state_dim] */
  double skip;            /* D */
  double softplus_input;  /* 0 without softplus */
  double step, log_decay;
} ssm_head;

/* All zeros. Free `state` afterwards, which is NULL where memory ran out. */
ssm_head ssm_head_create(const hr_ssm_problem *problem);
ssm_head ssm_head_of_size(size_t head_dim, size_t state_dim);

/* Leaves the state as it is where the problem has no initial one. */
void ssm_head_load_initial_state(ssm_head *self, const hr_ssm_problem *problem, int32_t sequence,
                                 int32_t head);
/* What a token puts into the state: x, b, the step and the decay. `token` is a row of x. */
void ssm_head_load_input(ssm_head *self, const hr_ssm_problem *problem, int64_t token,
                         int32_t head);
/* What reads the state out at a token: c, the skip and the gate. */
void ssm_head_load_readout(ssm_head *self, const hr_ssm_problem *problem, int64_t token,
                           int32_t head);

/* Takes the state through the loaded token, and sets `out`. */
void ssm_head_advance(ssm_head *self);

#endif
