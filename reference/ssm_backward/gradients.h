/* The gradients of Mamba-2 in float64, for one head of one sequence. See docs/mamba-backward.md. */
#ifndef REFERENCE_SSM_BACKWARD_GRADIENTS_H
#define REFERENCE_SSM_BACKWARD_GRADIENTS_H

#include "reference/ssm_backward/token.h"

typedef struct {
  double *dx, *dz;         /* [tokens, head_dim] */
  double *db, *dc;         /* [tokens, state_dim]: this head's terms */
  double *ddt;             /* [tokens] */
  double *dinitial_state;  /* [head_dim, state_dim] */
  double da, dd, ddt_bias; /* this sequence's terms */
  /* [tokens]: e, the gradient of d * A, and the sum of the squares of its terms. */
  double *e, *e_squares;
} ssm_gradients;

/* False: out of memory. Free it either way. */
bool ssm_gradients_compute(ssm_gradients *self, ssm_token *token);
void ssm_gradients_free(ssm_gradients *self);

#endif
