/* The errors that a correct 16-bit kernel may make in one head of one sequence, before it rounds
 * its results. docs/mamba-backward.md derives them. */
#ifndef REFERENCE_SSM_BACKWARD_BOUNDS_H
#define REFERENCE_SSM_BACKWARD_BOUNDS_H

#include "reference/ssm_backward/gradients.h"

/* Bounds on the L2 norm of the error in each of a token's rows. */
typedef struct {
  double dx, dz, db, dc, ddt;
  /* What the last follows from. */
  double step, lingering, dstep_ddt;
  double paired; /* the squared bound on the loss through the token, as reader and as writer */
  double direct; /* that on x R B */
} ssm_token_bounds;

typedef struct {
  ssm_token_bounds *tokens;
  double *dinitial_state; /* [head_dim] */
  double da, dd, ddt_bias;
  double dd_terms; /* the sum of the magnitudes of dD's terms */
} ssm_bounds;

/* Without `gradients`, it gives only the terms that take time in proportion to the inputs' size.
 * False: out of memory. Free it either way. */
bool ssm_bounds_compute(ssm_bounds *self, ssm_token *token, const ssm_gradients *gradients);
void ssm_bounds_free(ssm_bounds *self);

/* A row's tolerance, given that bound, and the row's dtype, length and L2 norm. */
double ssm_bounds_tolerance(double bound, hr_dtype dtype, int64_t length, double norm);

#endif
