/* The bounds on ddt, dA and ddt_bias, which all go through e. */
#ifndef REFERENCE_SSM_BACKWARD_STEP_BOUNDS_H
#define REFERENCE_SSM_BACKWARD_STEP_BOUNDS_H

#include "reference/ssm_backward/bounds.h"

/* The error in a row of one number has a longer tail than a norm, which averages over channels. */
#define SSM_SCALAR_MARGIN 1.5

/* Given the tokens' other bounds. `gradients` may be NULL. False: out of memory. */
bool ssm_bounds_add_steps(ssm_bounds *self, const ssm_token *token, const ssm_gradients *gradients);

#endif
