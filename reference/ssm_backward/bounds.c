#include "reference/ssm_backward/bounds.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/dtype.h"
#include "reference/ssm_backward/product.h"
#include "reference/ssm_backward/step_bounds.h"

/* A walk through the sequence in one direction. */
typedef struct {
  ssm_bounds *bounds;
  ssm_token *token;
  ssm_rule rule;
  double u, eta;
  bool gated;
  ssm_product channels, columns; /* y and dC, or R B and x R */
} walk;

static double square(double value) { return value * value; }
static double norm(const double *values, int count) { return cblas_dnrm2(count, values, 1); }
static double largest(const double *values, int count) {
  return fabs(values[cblas_idamax(count, values, 1)]);
}

static bool start(walk *self, const hr_tensor *first_state) {
  const ssm_head *at = &self->token->at;
  const hr_dtype dtype = dtype_judged_as(self->token->problem->forward->x.dtype);
  ssm_token_load_state(self->token, first_state, at->state);
  return ssm_product_start(&self->channels, at->head_dim, at->state_dim, at->state, false, dtype,
                           self->rule) &&
         ssm_product_start(&self->columns, at->state_dim, at->head_dim, at->state, true, dtype,
                           self->rule);
}

/* y may have been stored in 16 bits. The gate's slope has a root, near which it cancels. */
static double dz_bound(const walk *self) {
  const ssm_token *token = self->token;
  const int head_dim = token->at.head_dim;
  const double *product = self->channels.head.out;
  double dz_squares = 0;
  double terms = 0;
  for (int p = 0; p < head_dim; p++) {
    const double skipped = token->at.skip * token->at.x[p];
    dz_squares += square(token->dz_dy[p]) * (square(product[p]) + square(skipped));
    terms += square(token->dout[p] * (fabs(product[p]) + fabs(skipped)));
  }
  const double y = ssm_product_bound(&self->channels, 1) + 2 * self->eta * sqrt(head_dim);
  return hypot(largest(token->dz_dy, head_dim) * y, 2 * self->u * sqrt(dz_squares)) +
         4 * SSM_EPS * sqrt(terms);
}

/* Only a gate gives cause to round dy. Returns the square of the bound on dy . x. */
static double add_skip_terms(const walk *self) {
  const ssm_token *token = self->token;
  double squares = 0;
  for (int p = 0; p < token->at.head_dim; p++) {
    const double x = fabs(token->at.x[p]);
    self->bounds->dd_terms += fabs(token->dy[p]) * x;
    squares += square(2 * (self->u * fabs(token->dy[p]) + self->eta) * x);
  }
  return self->gated ? squares : 0;
}

static void walk_readers(walk *self) {
  ssm_token *token = self->token;
  const ssm_head *at = &token->at;
  double dd_squares = 0;
  if (self->gated) self->columns.rounded = SSM_QUERY;
  for (int32_t t = 0; t < token->count; t++) {
    ssm_token_load(token, t);
    const ssm_product_step step = {at->step, at->log_decay, at->softplus_input};
    ssm_product_advance(&self->channels, step, at->x, at->b, at->c);
    ssm_product_advance(&self->columns, step, at->b, at->x, token->dy);
    self->bounds->tokens[t] = (ssm_token_bounds){
        .dz = self->gated ? dz_bound(self) : 0,
        .dc = ssm_product_bound(&self->columns, 1),
        .step = at->step,
        .lingering = fmax(exp(at->log_decay), SSM_LINGERING),
        .dstep_ddt = token->dstep_ddt,
        .paired = ssm_product_scalar_bound(&self->channels, &self->columns, 1),
    };
    dd_squares += add_skip_terms(self);
  }
  self->bounds->dd = SSM_SCALAR_MARGIN * sqrt(dd_squares);
}

static double dx_bound(const walk *self) {
  const ssm_token *token = self->token;
  const int head_dim = token->at.head_dim;
  const double dy = norm(token->dy, head_dim);
  const double dy_error =
      self->gated ? 2 * (self->u * dy + self->eta * sqrt(head_dim)) : SSM_EPS * dy;
  return hypot(ssm_product_bound(&self->channels, token->at.step), token->at.skip * dy_error);
}

/* A chunk's tokens share one rounded R, so in ddt_bias they share each element's error too. */
static void add_shared_terms(const walk *self, double *sums) {
  const ssm_head *at = &self->token->at;
  const double *r = self->channels.head.state;
  for (size_t p = 0, i = 0; p < (size_t)at->head_dim; p++) {
    const double x = self->token->dstep_ddt * at->x[p];
    for (int n = 0; n < at->state_dim; n++, i++) sums[i] += x * r[i] * at->b[n];
  }
}

/* R decays after a token has read it, so each step has the decay of the token that follows. */
static void walk_writers(walk *self) {
  ssm_token *token = self->token;
  const ssm_head *at = &token->at;
  const int size = at->head_dim * at->state_dim;
  double *shared_terms = memset(at->state, 0, size * sizeof *at->state);
  ssm_product_step step = {.step = 1};
  if (self->gated) {
    self->channels.rounded = SSM_VALUE;
    self->columns.rounded = SSM_KEY;
  }
  for (int32_t t = token->count - 1; t >= 0; t--) {
    ssm_token_load(token, t);
    ssm_product_advance(&self->channels, step, token->dy, at->c, at->b);
    ssm_product_advance(&self->columns, step, at->c, token->dy, at->x);
    ssm_token_bounds *bounds = &self->bounds->tokens[t];
    bounds->dx = dx_bound(self);
    bounds->db = ssm_product_bound(&self->columns, at->step);
    bounds->paired += ssm_product_scalar_bound(&self->channels, &self->columns, at->step);
    bounds->direct = ssm_product_scalar_bound(&self->channels, &self->columns, 1);
    if (self->rule != SSM_LEAST) add_shared_terms(self, shared_terms);
    step = (ssm_product_step){1, at->log_decay, at->softplus_input};
  }
  self->bounds->ddt_bias = SSM_SCALAR_MARGIN * 2 * self->u * norm(shared_terms, size);
  const double *zeros = memset(at->state, 0, size * sizeof *at->state);
  ssm_product_advance(&self->channels, step, zeros, zeros, zeros);
  for (int p = 0; p < at->head_dim; p++) {
    self->bounds->dinitial_state[p] =
        ssm_tolerance_of_state(self->channels.tolerance, &self->channels.head, p);
  }
}

static bool run(walk self, const hr_tensor *first_state, void (*tokens)(walk *)) {
  const bool started = start(&self, first_state);
  if (started) tokens(&self);
  ssm_product_free(&self.channels);
  ssm_product_free(&self.columns);
  return started;
}

bool ssm_bounds_compute(ssm_bounds *self, ssm_token *token, const ssm_gradients *gradients) {
  const hr_ssm_problem *forward = token->problem->forward;
  *self = (ssm_bounds){.tokens = calloc(token->count + 1, sizeof *self->tokens),
                       .dinitial_state = calloc(token->at.head_dim, sizeof(double))};
  const walk fresh = {.bounds = self,
                      .token = token,
                      .rule = gradients ? SSM_CHUNKED : SSM_LEAST,
                      .u = dtype_rounding_unit(dtype_judged_as(forward->x.dtype)),
                      .eta = ssm_underflow_unit(dtype_judged_as(forward->x.dtype)),
                      .gated = hr_present(&forward->z)};
  return self->tokens && self->dinitial_state &&
         run(fresh, &forward->initial_state, walk_readers) &&
         run(fresh, &token->problem->dfinal_state, walk_writers) &&
         ssm_bounds_add_steps(self, token, gradients);
}

void ssm_bounds_free(ssm_bounds *self) {
  free(self->tokens);
  free(self->dinitial_state);
}

double ssm_bounds_tolerance(double bound, hr_dtype dtype, int64_t length, double norm) {
  return hypot(bound, 2 * dtype_rounding_unit(dtype) * norm) +
         2 * ssm_underflow_unit(dtype) * sqrt((double)length);
}
