/* The rounding error that a correct Mamba-2 kernel may have gathered, token by token.
 * docs/mamba.md derives the terms. */
#ifndef REFERENCE_SSM_TOLERANCE_H
#define REFERENCE_SSM_TOLERANCE_H

#include "reference/ssm_head.h"

typedef struct ssm_tolerance ssm_tolerance;

/* A `chunked` kernel rounds its operands to `dtype`; another rounds only its output. NULL: out of
 * memory. */
ssm_tolerance *ssm_tolerance_create(const ssm_head *head, hr_dtype dtype, bool chunked);
void ssm_tolerance_free(ssm_tolerance *self);

/* Call these with the initial state, and then after each token. */
void ssm_tolerance_start(ssm_tolerance *self, const ssm_head *head);
void ssm_tolerance_advance(ssm_tolerance *self, const ssm_head *head);

/* Bounds on the L2 error of the latest token's output, and of one channel of the state. */
double ssm_tolerance_of_output(ssm_tolerance *self, const ssm_head *head);
double ssm_tolerance_of_state(const ssm_tolerance *self, const ssm_head *head, int channel);

#endif
