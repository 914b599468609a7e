/* Each of y, dC, R B and x R is a scan's output, with its vectors in other roles:
 *
 *     state = decay * state + step * value key^T        out = state query
 *
 * so the scan's tolerance bounds them all. R B and x R run from the last token back. */
#ifndef REFERENCE_SSM_BACKWARD_PRODUCT_H
#define REFERENCE_SSM_BACKWARD_PRODUCT_H

#include "reference/ssm_tolerance.h"

typedef enum { SSM_NO_ROLE, SSM_VALUE, SSM_KEY, SSM_QUERY } ssm_role;

typedef struct {
  ssm_head head; /* x is the value, b the key, and c the query */
  ssm_tolerance *tolerance;
  ssm_rule rule;
  ssm_role rounded; /* of a vector that is itself a rounded result, as a gated dy is */
  double u, eta;
  ssm_product_error error;
  double query;  /* its squared norm */
  double values; /* the sum of their squared norms, which a key's underflow multiplies */
  double state;  /* its largest squared norm in a chunk, which a query's underflow multiplies */
} ssm_product;

/* `state` is the first one, as [value, key] or `transposed`. False: out of memory. Free it either
 * way. */
bool ssm_product_start(ssm_product *self, int value_dim, int key_dim, const double *state,
                       bool transposed, hr_dtype dtype, ssm_rule rule);
void ssm_product_free(ssm_product *self);

typedef struct {
  double step, log_decay, softplus_input;
} ssm_product_step;

void ssm_product_advance(ssm_product *self, ssm_product_step step, const double *value,
                         const double *key, const double *query);

/* On the L2 norm of the error in factor * out. */
double ssm_product_bound(const ssm_product *self, double factor);

/* The square of the bound on factor * (first's query, times the state, times second's query),
 * where the second's state is the transpose of the first's. */
double ssm_product_scalar_bound(const ssm_product *first, const ssm_product *second, double factor);

#endif
