#include "reference/ssm_unrolled.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* What has decayed this far is lost in any kernel's rounding. */
static const double FORGOTTEN = 0x1p-64;

typedef struct {
  const hr_ssm_problem *problem;
  int32_t sequence, head;
  ssm_head *at;
  int64_t token;  /* the next to add; the walk goes backwards */
  double decay;   /* from that token to the row */
  double rounded; /* the squared sizes of the terms that a kernel rounds */
} walk;

static double dot(const double *a, const double *b, int count) {
  return cblas_ddot(count, a, 1, b, 1);
}

/* Loads the next token, and gives the factor of its product of x and b. */
static bool step_back(walk *self, double *factor) {
  if (self->token < ssm_first_token(self->problem, self->sequence) || self->decay < FORGOTTEN)
    return false;
  ssm_head_load_input(self->at, self->problem, self->token--, self->head);
  *factor = self->decay * self->at->step;
  self->decay *= exp(self->at->log_decay);
  return true;
}

static bool load_initial_state(const walk *self) {
  if (self->decay < FORGOTTEN || !hr_present(&self->problem->initial_state)) return false;
  ssm_head_load_initial_state(self->at, self->problem, self->sequence, self->head);
  return true;
}

static const double *sum_output(walk *self) {
  ssm_head *at = self->at;
  ssm_head_load_readout(at, self->problem, self->token, self->head);
  ssm_head_load_input(at, self->problem, self->token, self->head);
  for (int p = 0; p < at->head_dim; p++) at->out[p] = at->skip * at->x[p];
  for (double factor; step_back(self, &factor);) {
    double product = 0;
    double squares = 0;
#pragma omp simd reduction(+ : product, squares)
    for (int n = 0; n < at->state_dim; n++) {
      const double term = factor * at->c[n] * at->b[n];
      product += term;
      squares += term * term;
    }
    cblas_daxpy(at->head_dim, product, at->x, 1, at->out, 1);
    self->rounded += (product * product + squares) * dot(at->x, at->x, at->head_dim);
  }
  const bool from_initial = load_initial_state(self);
  for (int p = 0; p < at->head_dim; p++) {
    const double *initial = at->state + (size_t)p * at->state_dim;
    if (from_initial) at->out[p] += self->decay * dot(initial, at->c, at->state_dim);
    at->out[p] *= at->gate[p];
  }
  self->rounded *= pow(at->gate[cblas_idamax(at->head_dim, at->gate, 1)], 2);
  return at->out;
}

static const double *sum_state(walk *self, int channel) {
  ssm_head *at = self->at;
  double *sum = at->c; /* which the state does not depend on */
  memset(sum, 0, at->state_dim * sizeof *sum);
  for (double factor; step_back(self, &factor);) {
    cblas_daxpy(at->state_dim, factor * at->x[channel], at->b, 1, sum, 1);
    self->rounded += pow(factor * at->x[channel], 2) * dot(at->b, at->b, at->state_dim);
  }
  if (load_initial_state(self))
    cblas_daxpy(at->state_dim, self->decay, at->state + (size_t)channel * at->state_dim, 1, sum, 1);
  return sum;
}

int64_t ssm_unrolled_row(const hr_ssm_problem *problem, int32_t sequence, int32_t head,
                         ssm_head *scratch, ssm_row *row) {
  const int64_t last = row->of_state ? ssm_first_token(problem, sequence + 1) - 1
                                     : ssm_first_token(problem, sequence) + row->index;
  walk self = {problem, sequence, head, scratch, last, 1, 0};
  const int length = row->of_state ? scratch->state_dim : scratch->head_dim;
  row->values = row->of_state ? sum_state(&self, row->index) : sum_output(&self);
  row->tolerance = ssm_least_tolerance(problem, row->of_state,
                                       sqrt(dot(row->values, row->values, length) + self.rounded));
  return last - self.token;
}
