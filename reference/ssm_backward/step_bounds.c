/* A kernel may form e as a running sum, through a chunk, of what each token reads less what it
 * writes. The terms cancel, but their errors do not. So a token's error reaches the e of every
 * token that can share its chunk, or its memory if that is longer, on either side. */
#include "reference/ssm_backward/step_bounds.h"

#include <math.h>
#include <stdlib.h>

#include "reference/dtype.h"
#include "reference/ssm_tolerance.h"

/* Something of each token, gathered over the tokens on one side of it, itself included. */
typedef struct {
  double paired;
  double state;         /* the largest squared bound on sum(R * S), which a chunk's edge adds */
  double steps, slopes; /* the weights of e in dA and in ddt_bias */
} gathered;

static double square(double value) { return value * value; }

static gathered gather(gathered sum, double lingering, gathered own) {
  return (gathered){lingering * sum.paired + own.paired, fmax(lingering * sum.state, own.state),
                    lingering * sum.steps + own.steps, lingering * sum.slopes + own.slopes};
}

/* Both R and S are rounded. */
static gathered of_token(const ssm_bounds *self, const ssm_token *token,
                         const ssm_gradients *gradients, int32_t t) {
  const ssm_token_bounds *at = &self->tokens[t];
  const double u = dtype_rounding_unit(dtype_judged_as(token->problem->forward->x.dtype));
  const double state = gradients ? square(gradients->e[t]) + 2 * gradients->e_squares[t] : 0;
  return (gathered){at->paired, square(2 * u) * state, fabs(at->step),
                    fabs(token->rate) * at->dstep_ddt};
}

/* The squared error of a sum whose terms share their errors for as long as those linger. */
typedef struct {
  double squares, carried;
} total;

static void add_shared(total *self, double lingering, double error) {
  self->carried *= lingering;
  self->squares += error * (error + 2 * self->carried);
  self->carried += error;
}

bool ssm_bounds_add_steps(ssm_bounds *self, const ssm_token *token,
                          const ssm_gradients *gradients) {
  const hr_dtype dtype = dtype_judged_as(token->problem->forward->x.dtype);
  gathered *after = calloc(token->count + 1, sizeof *after);
  if (!after) return false;
  for (int32_t t = token->count - 1; t >= 0; t--) {
    after[t] =
        gather(after[t + 1], self->tokens[t + 1].lingering, of_token(self, token, gradients, t));
  }
  gathered before = {0};
  total da = {0};
  total ddt_bias = {0};
  for (int32_t t = 0; t < token->count; t++) {
    ssm_token_bounds *at = &self->tokens[t];
    const gathered own = of_token(self, token, gradients, t);
    before = gather(before, at->lingering, own);
    const double state = fmax(before.state, after[t].state);
    const double e = before.paired + after[t].paired - own.paired + state;
    at->ddt = SSM_SCALAR_MARGIN * at->dstep_ddt * sqrt(square(token->rate) * e + at->direct);

    da.squares += own.paired * square(fmax(before.steps, after[t].steps));
    add_shared(&da, at->lingering, own.steps * sqrt(state));
    const double rounding = ssm_bounds_tolerance(0, dtype, 1, gradients ? gradients->ddt[t] : 0);
    ddt_bias.squares += own.paired * square(fmax(before.slopes, after[t].slopes)) +
                        square(at->dstep_ddt) * at->direct + square(rounding);
    add_shared(&ddt_bias, at->lingering, own.slopes * sqrt(state));
  }
  self->da = SSM_SCALAR_MARGIN * sqrt(da.squares);
  self->ddt_bias = hypot(self->ddt_bias, SSM_SCALAR_MARGIN * sqrt(ddt_bias.squares));
  free(after);
  return true;
}
