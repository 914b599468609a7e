/* The inputs of Mamba-2's backward pass for one head of one sequence, a token at a time. */
#ifndef REFERENCE_SSM_BACKWARD_TOKEN_H
#define REFERENCE_SSM_BACKWARD_TOKEN_H

#include "kernels/api/hr_ssm_backward.h"
#include "reference/ssm_head.h"

typedef struct {
  const hr_ssd_backward_problem *problem; /* in host memory */
  int32_t sequence, head;
  int32_t count; /* of the sequence's tokens */
  double rate;   /* A */
  /* The loaded token. */
  ssm_head at;
  double *dout, *dy; /* [head_dim] */
  double *dz_dy;     /* dz is this times y; zeros without a gate */
  double dstep_ddt;  /* the softplus's slope, or 1 */
} ssm_token;

/* False: out of memory. Free it either way. */
bool ssm_token_start(ssm_token *self, const hr_ssd_backward_problem *problem, int32_t sequence,
                     int32_t head);
void ssm_token_free(ssm_token *self);

void ssm_token_load(ssm_token *self, int32_t position);
/* Reads this head's [head_dim, state_dim] of initial_state or dfinal_state; zeros if absent. */
void ssm_token_load_state(const ssm_token *self, const hr_tensor *tensor, double *state);

#endif
