/* The rounding error that a correct Mamba-2 kernel may have gathered, token by token.
 * docs/mamba.md derives the terms. */
#ifndef REFERENCE_SSM_TOLERANCE_H
#define REFERENCE_SSM_TOLERANCE_H

#include "reference/ssm_head.h"

typedef struct ssm_tolerance ssm_tolerance;

/* The error of a few float32 operations. */
#define SSM_EPS 0x1p-22
/* For each token, by which something that may last to the end of a chunk of 256 is forgotten. */
#define SSM_LINGERING (255.0 / 256)

typedef enum {
  SSM_STEPPED, /* the kernel rounds only its output */
  SSM_CHUNKED, /* it also rounds its operands to `dtype` */
  SSM_LEAST,   /* those terms of SSM_CHUNKED that need no state but the initial one */
} ssm_rule;

double ssm_underflow_unit(hr_dtype dtype);

/* NULL: out of memory. */
ssm_tolerance *ssm_tolerance_create(const ssm_head *head, hr_dtype dtype, ssm_rule rule);
void ssm_tolerance_free(ssm_tolerance *self);

/* Call these with the initial state, and then after each token. */
void ssm_tolerance_start(ssm_tolerance *self, const ssm_head *head);
void ssm_tolerance_advance(ssm_tolerance *self, const ssm_head *head);

/* Bounds on the L2 error of the latest token's output, and of one channel of the state. */
double ssm_tolerance_of_output(ssm_tolerance *self, const ssm_head *head);
double ssm_tolerance_of_state(const ssm_tolerance *self, const ssm_head *head, int channel);

/* The parts of the error in S C. All but `float32` are squares, in units of u or eta. */
typedef struct {
  double weights, terms, peaks; /* from rounding W, what goes into the state, and the state */
  double underflow;             /* of the last two */
  double recent_x;              /* which W's underflow multiplies */
  double float32;
  double state; /* the state's largest squared norm, decayed */
} ssm_product_error;

ssm_product_error ssm_tolerance_of_product(ssm_tolerance *self, const ssm_head *head);
/* The mean of a vector's squares, each weighted by its channel's share of the state. */
double ssm_tolerance_mean_square(const ssm_tolerance *self, const ssm_head *head,
                                 const double *vector);

#endif
