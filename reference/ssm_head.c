#include "reference/ssm_head.h"

#include <math.h>
#include <stdlib.h>

#include "reference/element.h"

static double per_head(const hr_tensor *tensor, int32_t head) {
  return hr_present(tensor) ? element_get(tensor, head * tensor->stride[0]) : 0;
}

static int64_t offset_of(const hr_tensor *tensor, int64_t outer, int32_t head) {
  return outer * tensor->stride[0] + head * tensor->stride[1];
}

static int32_t group_of(const hr_ssm_problem *problem, int32_t head) {
  return (int32_t)(head / (problem->x.shape[1] / problem->b.shape[1]));
}

ssm_head ssm_head_create(const hr_ssm_problem *problem) {
  return ssm_head_of_size(problem->x.shape[2], problem->b.shape[2]);
}

ssm_head ssm_head_of_size(size_t head_dim, size_t state_dim) {
  ssm_head self = {.head_dim = (int)head_dim, .state_dim = (int)state_dim};
  self.state = calloc(head_dim * state_dim + 3 * head_dim + 2 * state_dim, sizeof(double));
  if (!self.state) return self;
  self.x = self.state + head_dim * state_dim;
  self.gate = self.x + head_dim;
  self.out = self.gate + head_dim;
  self.b = self.out + head_dim;
  self.c = self.b + state_dim;
  return self;
}

void ssm_head_load_initial_state(ssm_head *self, const hr_ssm_problem *problem, int32_t sequence,
                                 int32_t head) {
  const hr_tensor *initial = &problem->initial_state;
  for (int p = 0; hr_present(initial) && p < self->head_dim; p++) {
    element_load_row(initial, offset_of(initial, sequence, head) + p * initial->stride[2],
                     self->state + (size_t)p * self->state_dim);
  }
}

void ssm_head_load_input(ssm_head *self, const hr_ssm_problem *problem, int64_t token,
                         int32_t head) {
  element_load_row(&problem->x, offset_of(&problem->x, token, head), self->x);
  element_load_row(&problem->b, offset_of(&problem->b, token, group_of(problem, head)), self->b);
  const double dt = element_get(&problem->dt, offset_of(&problem->dt, token, head)) +
                    per_head(&problem->dt_bias, head);
  self->softplus_input = problem->dt_softplus ? dt : 0;
  self->step = problem->dt_softplus ? fmax(dt, 0) + log1p(exp(-fabs(dt))) : dt;
  self->log_decay = self->step * per_head(&problem->a, head);
}

void ssm_head_load_readout(ssm_head *self, const hr_ssm_problem *problem, int64_t token,
                           int32_t head) {
  element_load_row(&problem->c, offset_of(&problem->c, token, group_of(problem, head)), self->c);
  self->skip = per_head(&problem->d, head);
  const bool gated = hr_present(&problem->z);
  if (gated) element_load_row(&problem->z, offset_of(&problem->z, token, head), self->gate);
  for (int p = 0; p < self->head_dim; p++) {
    self->gate[p] = gated ? self->gate[p] / (1 + exp(-self->gate[p])) : 1;
  }
}

ELEMENT_VECTORIZED void ssm_head_advance(ssm_head *self) {
  const double decay = exp(self->log_decay);
  for (int p = 0; p < self->head_dim; p++) {
    double *state = self->state + (size_t)p * self->state_dim;
    const double input = self->step * self->x[p];
    double y = 0;
#pragma omp simd reduction(+ : y)
    for (int n = 0; n < self->state_dim; n++) {
      state[n] = decay * state[n] + input * self->b[n];
      y += state[n] * self->c[n];
    }
    self->out[p] = (y + self->skip * self->x[p]) * self->gate[p];
  }
}
